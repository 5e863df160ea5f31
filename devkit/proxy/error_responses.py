"""The proxy's own error responses: a page for a navigation, and the error's JSON for other requests."""

from html import escape
from pathlib import Path
from string import Template

from aiohttp import web

from devkit.core.errors import DevkitError
from devkit.proxy.document import is_navigation

_TEMPLATE_DIRECTORY = Path(__file__).parent


def build_error_response(request: web.BaseRequest, error: DevkitError, status: int) -> web.Response:
    # A user who followed a link from another site can confirm with a same-origin click, which that site cannot forge.
    needs_confirmation = error.code == "door-cross-site" and request.method == "GET"
    link = f'<p><a href="{escape(request.rel_url.raw_path_qs)}">It was me: go on to {escape(request.path)}</a></p>'
    return _render_error(request, error, status, "devkit did not do that", link if needs_confirmation else "")


def build_app_down_response(request: web.BaseRequest, error: DevkitError, auto_reload: bool) -> web.Response:
    """Return a 502 for `error`. With `auto_reload`, the page reloads when the app is back."""
    reload_script = Template((_TEMPLATE_DIRECTORY / "auto_reload.html").read_text("utf-8")).substitute(
        code=escape(error.code), method=request.method
    )
    response = _render_error(request, error, 502, "The app is down", reload_script if auto_reload else "")
    response.headers["X-Devkit-Door"] = "down"
    return response


def _render_error(request: web.BaseRequest, error: DevkitError, status: int, title: str, footer: str) -> web.Response:
    if not is_navigation(request.headers):
        return web.json_response(error.json(), status=status)
    page = Template((_TEMPLATE_DIRECTORY / "error.html").read_text("utf-8")).substitute(
        title=title, message=escape(error.message), fix=escape(error.fix), footer=footer
    )
    return web.Response(body=page.encode(errors="replace"), status=status, content_type="text/html", charset="utf-8")
