"""Access control for the builder, which can run shell commands through an agent.

The token is in each URL and never in a cookie. Cookies ignore ports, so the app under development would receive one.
"""

import secrets

from aiohttp import web

from devkit.agents.ui.launch import PageAddress
from devkit.core.errors import UsageError

_FIX = "run `devkit agents ui` and open the link that it prints"


def check_request(request: web.BaseRequest, address: PageAddress) -> None:
    host = request.headers.get("Host", "").lower()
    if host not in (f"127.0.0.1:{address.port}", f"localhost:{address.port}"):
        raise UsageError("wrong-host", f"this page answers only as 127.0.0.1:{address.port}", _FIX)
    if any(origin != f"http://{host}" for origin in request.headers.getall("Origin", ())) or _is_cross_site(request):
        raise UsageError("wrong-origin", "this request came from another site", _FIX)
    token = request.query.get("token", "").encode(errors="replace")
    if not secrets.compare_digest(token, address.token.encode()):
        raise UsageError("bad-token", "this link is out of date" if token else "this page needs its link's token", _FIX)


def _is_cross_site(request: web.BaseRequest) -> bool:
    """Return whether another origin sent `request`, unless it only opens a page. Another port is another origin."""
    if request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin"):
        return False
    is_navigation = request.method == "GET" and request.headers.get("Sec-Fetch-Dest") == "document"
    return not is_navigation or request.path.startswith("/connect")
