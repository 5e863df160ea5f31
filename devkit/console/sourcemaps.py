"""Finds the source map of a script that this checkout serves, and looks frames up in it."""

import re
from base64 import b64decode
from pathlib import Path
from urllib.parse import quote, unquote, unquote_to_bytes, urljoin

lazy from symbolic.exceptions import SymbolicError
lazy from symbolic.sourcemap import SourceMapView

from devkit.console.page_server import BUNDLER_PREFIX, PageServer
from devkit.console.stack import StackFrame

# Excludes documents, which an inline script's frames name, because requesting a page again may have side effects.
_SCRIPT_SUFFIX = re.compile(r"\.(?:[cm]?[jt]sx?|vue|svelte|astro|mdx?)$")
_NEXT_MODULE = re.compile(
    r"(?:about|rsc)://React/[^/]+/(?P<server>.+?)(?:\?\d+)?|webpack-internal:.*"
    r"|https?://.*/_next/(?P<chunk>static/chunks/[^?]+\?id=.*)"
)


class SourceMap:
    def __init__(self, view: SourceMapView, url: str) -> None:
        self._view = view
        self._url = url

    def map_frame(self, frame: StackFrame) -> StackFrame:
        token = self._view.lookup(max(frame.line - 1, 0), max(frame.column - 1, 0))
        if not token or not token.src:
            return frame
        try:
            location = token.src if BUNDLER_PREFIX.match(token.src) else urljoin(self._url, token.src)
        except ValueError:
            location = token.src
        return StackFrame(frame.function, location, token.src_line + 1, token.src_col + 1)


def may_have_map(url: str) -> bool:
    return bool(is_evaluated(url) or _SCRIPT_SUFFIX.search(url.partition("?")[0]) or "?html-proxy" in url)


def is_evaluated(url: str) -> bool:
    """Return whether `url` is a Next.js module that is run with eval. Hot reload changes its code, not its URL."""
    return bool(_NEXT_MODULE.fullmatch(url))


def fetch_source_map(url: str, server: PageServer) -> SourceMap | None:
    """Return the map of the script at `url`, or None if it has no usable one. Blocks."""
    try:
        if module := _NEXT_MODULE.fullmatch(url):
            name = quote(_get_next_module_name(module, server.working_directory), safe="")
            data, url = server.fetch_body(f"{server.origin}/__nextjs_source-map?filename={name}"), "file:///"
        elif map_url := _find_source_map_url(server.fetch_body(url)):
            if map_url.startswith("data:"):
                media_type, _, body = map_url.partition(",")
                data = b64decode(body) if media_type.endswith("base64") else unquote_to_bytes(body)
            else:
                data = server.fetch_body(url := urljoin(url, map_url))
        else:
            return None
    except OSError, ValueError:
        return None
    return _parse_source_map(data, url) if data else None


def _get_next_module_name(module: re.Match[str], directory: Path) -> str:
    """Return the `filename` for `module` at Next.js's source map endpoint."""
    if module["chunk"]:
        output = directory / ".next/dev" if (directory / ".next/dev").is_dir() else directory / ".next"
        return f"{output.as_uri()}/{module['chunk']}"
    return unquote(module["server"]) if module["server"] else module[0]


def _find_source_map_url(script: bytes) -> str:
    """Return the sourceMappingURL that only comments follow. An earlier one may be inside an eval string."""
    _, separator, rest = script.rpartition(b"//# sourceMappingURL=")
    map_url, *later_lines = rest.split(b"\n")
    is_last = all(not line.strip() or line.startswith(b"//") for line in later_lines) and b"\\" not in map_url
    return map_url.strip().decode() if separator and is_last else ""


def _parse_source_map(data: bytes, url: str) -> SourceMap | None:
    try:
        return SourceMap(SourceMapView.from_json_bytes(data), url)
    except SymbolicError:
        return None
