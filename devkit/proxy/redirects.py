"""Points redirects to the app's own port back at the proxy, where the browser has its cookies and console script."""

import ipaddress
import re
from collections.abc import Mapping

# Besides the standard ones: Next.js's X-Action-Redirect, htmx's HX-Redirect and HX-Push-Url, X-Inertia-Location.
_URL_HEADER = re.compile(r"^((?:[\w-]+-)?(?:location|redirect|url)|refresh|link):(.*)", re.I | re.M | re.A)
_HOST = r"\[[0-9a-f:.]+\]|[\w.-]+"
_ORIGIN = rf"(?P<scheme>https?:)?//(?P<host>{_HOST}):(?P<port>\d{{1,5}})(?=[/?#;>'\"\s]|$)"
# Only where a value's URL starts. One inside a query, such as OAuth's `redirect_uri`, is data.
_LEADING_ORIGIN = re.compile(rf"^(?P<prefix>[ \t]*){_ORIGIN}", re.I | re.A)
_REFRESH_ORIGIN = re.compile(rf"^(?P<prefix>\s*+[\d.]++[\s;,]++(?:url\s*+=\s*+)?['\"]?){_ORIGIN}", re.I | re.A)
_LINK_ORIGIN = re.compile(rf"(?P<prefix><){_ORIGIN}", re.I | re.A)
_AUTHORITY = re.compile(rf"(?P<host>{_HOST})(?P<port>:\d+)?", re.I | re.A)
_REQUEST_HEADER = re.compile(r"^([\w-]+):[ \t]*(.*)\r", re.M | re.A)


class RedirectRewriter:
    """Rewrites the response to one request. `request_head` is as sent to the app, which is at `upstream_address`."""

    def __init__(self, request_head: bytes, upstream_address: tuple[str, int]) -> None:
        self._request_head = request_head
        self._upstream_host, self._upstream_port = upstream_address

    def rewrite_head(self, response_head: bytes) -> bytes:
        if b":%d" % self._upstream_port not in response_head:
            return response_head
        text = response_head.decode("latin-1")
        # A response that sets a cookie may redirect to its own URL without looping.
        may_loop = self._request_head.startswith(b"GET ") and "\nset-cookie:" not in text.lower()

        def rewrite_header(header: re.Match[str]) -> str:
            name, value = header.groups()
            pattern = {"refresh": _REFRESH_ORIGIN, "link": _LINK_ORIGIN}.get(name.lower(), _LEADING_ORIGIN)
            return f"{name}:{self._rewrite_value(pattern, value, may_loop and name.lower() == 'location')}"

        return _URL_HEADER.sub(rewrite_header, text).encode("latin-1")

    def rewrite_refresh(self, content: str) -> str:
        """`content` is that attribute of a `<meta http-equiv=refresh>`."""
        return self._rewrite_value(_REFRESH_ORIGIN, content, may_loop=False)

    def _rewrite_value(self, pattern: re.Pattern[str], value: str, may_loop: bool) -> str:
        request_text = self._request_head.decode("latin-1")
        headers = {name.lower(): content for name, content in _REQUEST_HEADER.findall(request_text)}
        scheme = "https:" if _get_first_value(headers, "x-forwarded-proto").lower() == "https" else "http:"
        authority = _AUTHORITY.fullmatch(_get_first_value(headers, "x-forwarded-host") or headers.get("host", ""))
        if not authority:
            return value
        request_target = request_text.split(" ", 2)[1]

        def rewrite_origin(url: re.Match[str]) -> str:
            host = url["host"].lower()
            if int(url["port"]) != self._upstream_port:
                return url[0]
            if host == self._upstream_host or _is_loopback_host(host):
                new_host = authority["host"]
            elif _is_same_site(host, authority["host"].lower()):
                new_host = url["host"]  # a subdomain selects a tenant, and has its own cookies
            else:
                return url[0]
            new_scheme = scheme
            if may_loop and (value[url.end() :].strip() or "/") == request_target:
                # The redirect changes nothing but the host or the scheme, so the app requires those.
                new_scheme, new_host = url["scheme"] or scheme, url["host"]
            return f"{url['prefix']}{new_scheme}//{new_host}{authority['port'] or ''}"

        return pattern.sub(rewrite_origin, value)


def _get_first_value(headers: Mapping[str, str], name: str) -> str:
    return headers.get(name, "").partition(",")[0].strip()


def _is_loopback_host(host: str) -> bool:
    """Includes `0.0.0.0` and `[::]`: a server that binds one builds its URLs from it."""
    try:
        address = ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return host.removesuffix(".") == "localhost"
    return address.is_loopback or address.is_unspecified


def _is_same_site(host: str, request_host: str) -> bool:
    """Whether `host` is under `.localhost`, is `request_host`, or is a subdomain or a parent domain of it."""
    return f".{host}".endswith((".localhost", f".{request_host}")) or request_host.endswith(f".{host}")
