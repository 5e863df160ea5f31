"""Access control for `/__dev`. Its endpoints sign in as any user, so only the checkout's owner may call them."""

import ipaddress
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from devkit.core.errors import UsageError

# A tunnel can rewrite Host to localhost, but it also adds one of these headers.
_FORWARDING_HEADER = re.compile(
    r"forwarded|via|cdn-loop|(?:x-)?(?:real|(?:true-|cluster-)?client)-ip"
    r"|(?:x-forwarded|x-original|x-envoy|cf|ngrok|tailscale|fly|fastly)-.*",
    re.I,
)
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+?)\.?)(?::\d*)?", re.A)


def _parse_hostname(host: str) -> str:
    match = _HOST.fullmatch(host.strip().lower())
    return match[1] or match[2] if match else ""


def _is_loopback_hostname(name: str) -> bool:
    try:
        return name == "localhost" or name.endswith(".localhost") or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def parse_allowed_hostnames(hosts: Iterable[str]) -> list[str]:
    """Return the hostnames in `hosts`, the value of `dev.hosts`, without scheme or port. A leading `*.` is kept."""
    hostnames = []
    for entry in hosts:
        authority = entry.strip().rpartition("://")[2].rstrip("/")
        if hostname := _parse_hostname(authority.removeprefix("*.")):
            hostnames.append(f"*.{hostname}" if authority.startswith("*.") else hostname)
    return hostnames


def _is_allowed_hostname(name: str, hosts: Iterable[str]) -> bool:
    return any(
        name.endswith(allowed[1:]) if allowed[0] == "*" else name == allowed
        for allowed in parse_allowed_hostnames(hosts)
    )


def check_request_is_local(headers: Mapping[str, str], hosts: Iterable[str]) -> UsageError | None:
    """Return an error if `headers` show a forwarded request, or a Host that is not loopback or in `hosts`."""
    if header_name := next(filter(_FORWARDING_HEADER.fullmatch, headers), None):
        return UsageError(
            "door-forwarded",
            f"/__dev does not answer a request that a tunnel or proxy has forwarded (it has the header {header_name})",
            "open it on the machine itself, or forward the port with `ssh -L`",
        )
    name = _parse_hostname(headers.get("Host", ""))
    if not _is_loopback_hostname(name) and not _is_allowed_hostname(name, hosts):
        return UsageError(
            "door-host",
            f"/__dev does not answer the host {name!r}",
            "use localhost, or add the name to `hosts` under [dev] in devkit.toml",
        )
    return None


def get_allowed_uids(checkout_root: Path) -> set[int]:
    """The checkout's owner, the user who runs the proxy, and root, who can read every file and runs port forwarders."""
    allowed_uids = {0, os.getuid()}
    with suppress(OSError):
        allowed_uids.add(checkout_root.stat().st_uid)
    return allowed_uids


def check_client_uid(client_uid: int | None, checkout_root: Path) -> UsageError | None:
    """The error for a client socket that `client_uid` holds, unless that user is allowed. None is an unknown user."""
    if client_uid in get_allowed_uids(checkout_root):
        return None
    client = "no process that the proxy can see" if client_uid is None else f"uid {client_uid}"
    return UsageError(
        "door-other-user",
        f"/__dev answers only the checkout's owner, and this connection belongs to {client}",
        "send the request as the owner on the proxy's machine, or forward the port with `ssh -L` as the owner",
    )


def check_request_is_same_origin(headers: Mapping[str, str], strict: bool) -> UsageError | None:
    """Return an error if another origin may have caused the request. Another port is another origin.

    Browsers omit Sec-Fetch-Site over plain HTTP to a non-local host, and a page can hide its Referer. Such a request is
    indistinguishable from a typed URL, and `strict` rejects it.
    """
    fetch_site = headers.get("Sec-Fetch-Site")
    source_url = headers.get("Origin") or headers.get("Referer")
    host = headers.get("Host", "").lower()
    if source_url is None:
        is_browser = headers.get("User-Agent", "").startswith("Mozilla/")
        is_same_origin = not (
            strict and fetch_site is None and is_browser and not _is_loopback_hostname(_parse_hostname(host))
        )
    else:
        is_same_origin = _get_authority(source_url) == host or (source_url, fetch_site) == ("null", "same-origin")
    if is_same_origin and fetch_site in (None, "none", "same-origin"):
        return None
    return UsageError(
        "door-cross-site",
        "another site may have caused this request, so /__dev does not answer it",
        "open /__dev and follow the link there",
    )


def _get_authority(url: str) -> str:
    try:
        return urlsplit(url).netloc.lower()
    except ValueError:
        return ""
