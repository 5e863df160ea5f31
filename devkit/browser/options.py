"""Parses and validates the options of a page load: URLs, viewports, colour schemes and file names."""

import ipaddress
import re
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct

from devkit.core.errors import UsageError, find_closest_match

SCHEMES = ("light", "dark")
MIN_VIEWPORT_SIDE, MAX_VIEWPORT_SIDE = 50, 8_000
DEFAULT_TIMEOUT_SECONDS = 10
MAX_TIMEOUT_SECONDS = 600


class Viewport(Struct, frozen=True):
    name: str = "1280x720"
    width: int = 1280
    height: int = 720
    mobile: bool = False
    scheme: str = "light"

    def build_context_options(self) -> dict[str, Any]:
        """For Playwright's `new_context`."""
        return {
            "viewport": {"width": self.width, "height": self.height},
            "is_mobile": self.mobile,
            "has_touch": self.mobile,
            "color_scheme": self.scheme,
        }


NAMED_VIEWPORTS = {
    viewport.name: viewport
    for viewport in (
        Viewport("mobile", 390, 844, mobile=True),
        Viewport("tablet", 820, 1180, mobile=True),
        Viewport("desktop", 1280, 720),
        Viewport("wide", 1920, 1080),
    )
}


class Site(Struct, frozen=True):
    """The base `url` for paths, and the `ports` of this checkout, on which a request is first-party."""

    url: str
    ports: frozenset[int] = frozenset()

    def owns_url(self, url: str) -> bool:
        try:
            parts = urlsplit(url)
            return parts.port in self.ports and is_loopback(parts.hostname or "")
        except ValueError:
            return False


class ShotJob(Struct, frozen=True):
    """One screenshot."""

    url: str
    view: Viewport
    user: str | None
    stem: str
    label: str


class ShotRequest(Struct, frozen=True):
    site: Site
    jobs: list[ShotJob]
    full: bool
    selector: str | None
    name: str | None
    strict: bool
    timeout: float


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return f".{host}".endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def parse_viewport(text: str) -> Viewport:
    name = text.strip().lower()
    if name in NAMED_VIEWPORTS:
        return NAMED_VIEWPORTS[name]
    size = re.fullmatch(r"(\d{1,9})\s*[x×]\s*(\d{1,9})", name)
    if size and all(MIN_VIEWPORT_SIDE <= int(side) <= MAX_VIEWPORT_SIDE for side in size.groups()):
        width, height = map(int, size.groups())
        return Viewport(f"{width}x{height}", width, height)
    if numbers := re.findall(r"\d{1,9}", name):
        suggestion = "x".join(
            str(min(max(int(side), MIN_VIEWPORT_SIDE), MAX_VIEWPORT_SIDE)) for side in [*numbers, "720"][:2]
        )
    else:
        suggestion = find_closest_match(name, NAMED_VIEWPORTS) or "mobile"
    raise UsageError(
        "bad-viewport",
        f"{text!r} is not a viewport; the nearest is {suggestion}",
        f"use {', '.join(NAMED_VIEWPORTS)}, or WIDTHxHEIGHT with sides from {MIN_VIEWPORT_SIDE} to {MAX_VIEWPORT_SIDE}",
    )


def parse_scheme(text: str) -> str:
    if (name := text.strip().lower()) in SCHEMES:
        return name
    raise UsageError(
        "bad-scheme",
        f"{text!r} is not a colour scheme; the nearest is {find_closest_match(name, SCHEMES)}",
        "use light or dark",
    )


def check_timeout(seconds: float) -> float:
    if 0 < seconds <= MAX_TIMEOUT_SECONDS:
        return seconds
    raise UsageError(
        "bad-timeout", f"a timeout of {seconds:g} s is out of range", f"give up to {MAX_TIMEOUT_SECONDS} seconds"
    )


def parse_artifact_name(name: str) -> str:
    """Validates `name` as the name of one file in the artifacts directory, and returns it without `.png`."""
    stem = re.sub(r"\.png$", "", name.strip(), flags=re.I)
    if re.fullmatch(r"[^./\\][^/\\]*", stem) and stem.isprintable() and len(stem.encode()) <= 120:
        return stem
    raise UsageError(
        "bad-name",
        f"{name!r} cannot name a file in the artifacts directory",
        f"use a short name with no slash and no leading dot, such as {slugify(stem.rpartition('/')[2]) or 'home'}",
    )


def slugify(text: str) -> str:
    return re.sub(r"[\W_]+", "-", text.lower()).strip("-").encode()[:60].decode(errors="ignore").rstrip("-")


def resolve_url(base: str, target: str) -> str:
    """`target` is a path of the site at `base`, or a whole http(s) URL."""
    text = target.strip()
    if re.match(r"(localhost|[\w.-]+\.localhost|127\.0\.0\.1|\[::1\]):\d+(/|$)", text):
        text = f"http://{text}"
    elif not re.match(r"[a-z][a-z\d+.-]*://|(about|data|javascript|file|blob|viewport-source|https?):", text, re.I):
        text = f"{base.rstrip('/')}/{text.lstrip('/')}"
    try:
        parts = urlsplit(text)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and text.isprintable():
            return text
    except ValueError:
        pass
    raise UsageError(
        "bad-url", f"{target!r} is neither a path nor an http(s) URL", "give a path such as /orders, or a whole URL"
    )
