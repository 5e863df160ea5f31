"""Renders JSON for programs and HTML for browsers."""

from pathlib import Path

import jinja2
import msgspec
from aiohttp import web

from devkit.core.errors import DevkitError, UsageError

PAGE_DIRECTORY = Path(__file__).parent / "page"
_TEMPLATES = jinja2.Environment(loader=jinja2.FileSystemLoader(PAGE_DIRECTORY), autoescape=True)
_CSP = "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'self'"
_STATUS_BY_ERROR_CODE = {
    "unknown-user": 404,
    "not-found": 404,
    "not-signed-in": 401,
    "remote-database": 403,
    "app-not-running": 503,
    "login-timeout": 504,
}


def accepts_html(request: web.BaseRequest) -> bool:
    return "text/html" in request.headers.get("Accept", "")


def render_json(value: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), status=status, content_type="application/json")


def render_page(template: str, status: int = 200, **values: object) -> web.Response:
    text = _TEMPLATES.get_template(template).render(values)
    return web.Response(text=text, status=status, content_type="text/html", headers={"Content-Security-Policy": _CSP})


def render_error(request: web.BaseRequest, error: DevkitError) -> web.Response:
    status = _STATUS_BY_ERROR_CODE.get(error.code, 400 if isinstance(error, UsageError) else 500)
    if accepts_html(request):
        return render_page("error.html", status, error=error, return_path=request.query.get("returnTo", "/"))
    return render_json(error.json(), status)
