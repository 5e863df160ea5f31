"""Where a browser context is signed in. Cookies are scoped to a host name, and local storage to an origin."""

from urllib.parse import urlsplit

lazy from playwright.async_api import BrowserContext

from devkit.auth.credentials import Credentials, is_secure
from devkit.auth.hosts import is_listed_host
from devkit.core.errors import UsageError
from devkit.project import Project
from devkit.project.database_url import is_local_host
from devkit.services import addresses


class LoginScope:
    """The origins at which one context has been signed in."""

    def __init__(self) -> None:
        self._cookie_names: dict[str, set[str]] = {}  # by host name
        self._origins: set[str] = set()
        self._uses_local_storage = False

    def add(self, origin: str, credentials: Credentials) -> None:
        self._origins.add(origin)
        self._cookie_names[_get_host(origin)] = {name for name, cookie in credentials.cookies.items() if cookie.value}
        self._uses_local_storage |= bool(credentials.local_storage)

    def is_empty(self) -> bool:
        return not self._origins

    def covers(self, url: str) -> bool:
        if self._uses_local_storage:
            return get_origin(url) in self._origins
        return _get_host(url) in self._cookie_names

    def should_extend_to(self, project: Project, url: str) -> bool:
        """Whether `url` is a page of this checkout that the sign-in does not reach yet."""
        if self.covers(url) or not url.startswith(("http:", "https:")):
            return False
        if is_listed_host(_get_host(url), project.config.dev.hosts):
            return True
        return is_local_host(_get_host(url)) and urlsplit(url).port in addresses.get_addresses(project).list_ports()

    async def is_signed_out(self, context: BrowserContext) -> bool:
        """Whether the app has removed a cookie that a sign-in set in `context`."""
        present = {(cookie["domain"].strip(".[]"), cookie["name"]) for cookie in await context.cookies()}
        return any((host, name) not in present for host, names in self._cookie_names.items() for name in names)


def get_origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}"


def require_local_origin(project: Project, origin: str) -> None:
    """Refuse an `origin` on another machine, which must not receive a session of this checkout."""
    host = _get_host(origin)
    if not is_local_host(host) and not is_listed_host(host, project.config.dev.hosts):
        raise UsageError(
            "login-host",
            f"cannot sign in at {host}: it is neither a loopback host nor in dev.hosts",
            f"omit --as; or, if {host} serves this checkout, add it to `hosts` under [dev] in devkit.toml",
        )


def require_deliverable_cookies(origin: str, credentials: Credentials) -> None:
    """Browsers send a Secure cookie over plain HTTP only to a loopback host."""
    if origin.startswith("http:") and not is_local_host(_get_host(origin)):
        if name := next(filter(is_secure, credentials.cookies), None):
            raise UsageError(
                "login-host",
                f"the session cookie {name} is Secure, so the browser would not send it to {origin}",
                "use localhost, or set `https = true` in devkit.toml and use an https:// URL",
            )


def _get_host(url: str) -> str:
    return urlsplit(url).hostname or ""
