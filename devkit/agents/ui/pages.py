"""Renders templates, with a CSP that allows only the builder's own assets."""

import base64
import hashlib
import time
from pathlib import Path

import jinja2
from aiohttp import web

from devkit.core.errors import DevkitError, UsageError

PAGE_DIRECTORY = Path(__file__).parent / "page"
SECURITY_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_STATUS_BY_ERROR_CODE = {"bad-token": 401, "wrong-host": 403, "wrong-origin": 403, "too-large": 413}
_STATUS_BY_ERROR_CODE |= dict.fromkeys(("not-found", "unknown-thread", "unknown-agent", "unknown-server"), 404)


def _format_relative_time(timestamp: float) -> str:
    seconds = time.time() - timestamp
    units = ((86_400, "d"), (3600, "h"), (60, "min"))
    return next((f"{int(seconds // size)} {name} ago" for size, name in units if seconds >= size), "just now")


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(PAGE_DIRECTORY),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters["relative_time"] = _format_relative_time


def get_asset_path(name: str) -> Path:
    return (PAGE_DIRECTORY.parents[2] if name == "palette.css" else PAGE_DIRECTORY) / name


def render_template(template: str, **values: object) -> bytes:
    return _TEMPLATES.get_template(template).render(values).encode(errors="replace")


def get_http_status(error: DevkitError) -> int:
    return _STATUS_BY_ERROR_CODE.get(error.code, 400 if isinstance(error, UsageError) else 500)


def render_notice(title: str, text: str, error: DevkitError | None = None, back_url: str = "") -> web.Response:
    """Render a page with inline styles, because the client may have no token to fetch a stylesheet with."""
    style = "".join(get_asset_path(name).read_text("utf-8") for name in ("palette.css", "theme.css", "notice.css"))
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    csp = f"default-src 'none'; img-src data:; style-src 'sha256-{digest}'; frame-ancestors 'none'"
    return web.Response(
        body=render_template("notice.html", title=title, text=text, error=error, style=style, back_url=back_url),
        status=get_http_status(error) if error else 200,
        headers={**SECURITY_HEADERS, "Content-Type": "text/html; charset=utf-8", "Content-Security-Policy": csp},
    )


def render_error(error: DevkitError, back_url: str = "") -> web.Response:
    return render_notice(error.message, error.fix, error, back_url)
