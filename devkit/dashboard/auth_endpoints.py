"""/__dev/log-me-in, /__dev/log-me-out and /__dev/sudo."""

import re
from urllib.parse import quote

from aiohttp import web

from devkit.auth.login import ClientInfo, CommandLogin, validate_email
from devkit.core.errors import UsageError
from devkit.dashboard import responses
from devkit.project import Project

MAX_RETURN_TO_LENGTH = 4000
# Browsers read a backslash as a slash and skip tabs and line breaks, so `/\host` and `/<tab>/host` leave the origin.
_LOCAL_PATH = re.compile(r"/(?![/\\])[^\x00-\x1f\x7f]*")


def parse_return_path(return_to: str, origin: str) -> str:
    """Return `return_to` as a path on `origin`, quoted for a Location header."""
    path = return_to.removeprefix(origin) or "/"
    if len(path) > MAX_RETURN_TO_LENGTH or not _LOCAL_PATH.fullmatch(path):
        raise UsageError(
            "bad-return-to", f"returnTo must be a path on {origin}", "use a path, such as returnTo=/orders"
        )
    return quote(path, safe="/?#&=%+:@!$'()*,;~[]", errors="replace")


def handle_auth_request(project: Project, request: web.BaseRequest, endpoint: str, email: str) -> web.Response:
    """Run the login command for `endpoint`, and redirect to `returnTo`. Blocks."""
    origin = f"{request.scheme}://{request.host}"
    return_path = parse_return_path(request.query.get("returnTo", "/"), origin)
    client = ClientInfo(origin, "; ".join(request.headers.getall("Cookie", [])), request.headers.get("User-Agent", ""))
    if endpoint == "log-me-in":
        email = validate_email(email or next(iter(project.config.dev.users), ""))
        credentials, event = CommandLogin(project).sign_in(email, client), f"signed in as {email}"
    elif endpoint == "sudo":
        credentials, event = CommandLogin(project).elevate_session(client), "elevated the session"
    else:
        credentials, event = CommandLogin(project).sign_out(client), "signed out"
    project.append_log("devkit", event)
    if credentials.local_storage and responses.accepts_html(request):
        response = responses.render_page(
            "local_storage.html", storage=credentials.local_storage, return_path=return_path
        )
    else:
        response = responses.render_json({"ok": True, "did": event, "local_storage": credentials.local_storage}, 302)
        response.headers["Location"] = return_path
    for name, cookie in credentials.cookies.items():
        response.headers.add("Set-Cookie", cookie.format_header(name))
    return response
