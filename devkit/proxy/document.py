"""Distinguishes a document from a fragment or a download, and injects the console script into it."""

import re
from collections.abc import AsyncIterator, Callable, Mapping
from functools import partial
from typing import Protocol

from aiohttp import StreamReader, web
from aiohttp.compression_utils import BrotliDecompressor, ZLibDecompressor, ZSTDDecompressor
from aiohttp.http import RawResponseMessage

from devkit.console import script
from devkit.proxy import csp
from devkit.proxy.inject import ScriptInjector
from devkit.proxy.redirects import RedirectRewriter

Headers = list[tuple[bytes, bytes]]
_Decompressor = ZLibDecompressor | BrotliDecompressor | ZSTDDecompressor

_MAX_CHUNK_BYTES = 1 << 18
_CSP_HEADERS = (b"content-security-policy", b"content-security-policy-report-only")
_BODY_HEADERS = (b"content-length", b"content-encoding", b"content-md5", b"content-digest", b"repr-digest")
_CHARSET = re.compile(r"""charset\s*=\s*"?([\w-]+)""")
# A body that a browser sniffs as HTML when the response has no Content-Type.
_HTML_SIGNATURE = re.compile(
    rb"\s*<(?:!doctype html|html|head|body|script|style|title|iframe|table|div|font|h1|br|[abp]|!--)[ >]", re.I
)
_MAX_FETCHED_PAGES = 2_000
# Each factory takes the body's first byte, because some servers send `deflate` without its zlib header.
_DECOMPRESSORS: dict[str, Callable[[int], _Decompressor]] = {
    "gzip": lambda _: ZLibDecompressor("gzip"),
    "x-gzip": lambda _: ZLibDecompressor("gzip"),
    "deflate": lambda first: ZLibDecompressor("deflate", suppress_deflate_header=first & 0xF != 8),
    "br": lambda _: BrotliDecompressor(),
    "zstd": lambda _: ZSTDDecompressor(),
}


class BodyDecodeError(Exception):
    """The body does not match its Content-Encoding."""


def is_navigation(headers: Mapping[str, str]) -> bool:
    """Return whether the request `headers` indicate that a browser will show the response as a page."""
    if destination := headers.get("Sec-Fetch-Dest"):
        # A navigation that a service worker forwards loses its Sec-Fetch-Dest.
        is_forwarded = headers.get("Sec-Fetch-Mode") == "navigate" or "Upgrade-Insecure-Requests" in headers
        return destination in ("document", "iframe", "frame") or (destination == "empty" and is_forwarded)
    is_from_script = any(
        name in headers for name in ("X-Requested-With", "HX-Request", "Turbo-Frame", "X-Turbo-Request-Id")
    )
    return "text/html" in headers.get("Accept", "") and not is_from_script


class FetchedPages:
    """Pages that a script fetched, as Turbo does, and that the browser may have cached without the console script.

    A 304 for a later navigation would make the browser show that copy.
    """

    def __init__(self) -> None:
        self._page_hashes: dict[int, None] = {}

    def record_response(self, request: web.BaseRequest, message: RawResponseMessage) -> None:
        if (
            message.headers.get("Content-Type", "").lower().startswith("text/html")
            and ("ETag" in message.headers or "Last-Modified" in message.headers)
            and request.headers.get("User-Agent", "").startswith("Mozilla/")
            and not is_navigation(request.headers)
        ):
            self._page_hashes[hash((request.host, request.raw_path))] = None
            if len(self._page_hashes) > _MAX_FETCHED_PAGES:
                del self._page_hashes[next(iter(self._page_hashes))]

    def __contains__(self, request: web.BaseRequest) -> bool:
        return hash((request.host, request.raw_path)) in self._page_hashes


class BodyRewriter(Protocol):
    def rewrite_response(
        self, message: RawResponseMessage, body_prefix: bytes, body: StreamReader, redirects: RedirectRewriter
    ) -> tuple[Headers, AsyncIterator[bytes] | None]:
        """Return the new headers, and the new body or None to keep it. `body_prefix` was read from `body`."""


class DocumentRewriter:
    """Rewrites the response to a navigation. `is_declared` is whether the request had Sec-Fetch-Dest."""

    def __init__(self, origin: str, is_declared: bool) -> None:
        self._origin = origin
        self._is_declared = is_declared

    def rewrite_response(
        self, message: RawResponseMessage, body_prefix: bytes, body: StreamReader, redirects: RedirectRewriter
    ) -> tuple[Headers, AsyncIterator[bytes] | None]:
        headers = list(message.raw_headers)
        if message.code == 304:  # its CSP replaces the one that the browser cached with the document
            return self._relax_csp_headers(headers), None
        codings = list_content_codings(message)
        content_type = message.headers.get("Content-Type", "").lower()
        if not codings and _HTML_SIGNATURE.match(body_prefix) and "X-Content-Type-Options" not in message.headers:
            content_type = "text/html"
        if not _is_scriptable_document(message, content_type) or (chunks := decode_body(body, codings)) is None:
            return headers, None
        headers = self._relax_csp_headers(remove_body_headers(headers))
        charset = _CHARSET.search(content_type)
        injector = ScriptInjector(
            _build_script_tag(headers),
            charset[1] if charset else "",
            relax_csp=partial(csp.relax_header, origin=self._origin, is_script_loaded=True),
            require_full_document=not self._is_declared,
            is_xml="xhtml" in content_type,
            rewrite_refresh=redirects.rewrite_refresh,
        )
        return headers, _inject_chunks(body_prefix, chunks, injector)

    def _relax_csp_headers(self, headers: Headers) -> Headers:
        def relax_value(value: bytes) -> bytes:
            return csp.relax_header(value.decode("latin-1"), self._origin).encode("latin-1")

        return [(name, relax_value(value) if name.lower() in _CSP_HEADERS else value) for name, value in headers]


def _is_scriptable_document(message: RawResponseMessage, content_type: str) -> bool:
    """Return whether a browser renders `message` as a complete HTML document in which scripts can run."""
    return not (
        content_type.partition(";")[0].strip() not in ("text/html", "application/xhtml+xml")
        or message.code in (204, 205, 206)
        or (300 <= message.code < 400 and "Location" in message.headers)
        or message.headers.get("Content-Disposition", "").lower().lstrip().startswith("attachment")
        or csp.forbids_scripts(",".join(message.headers.getall("Content-Security-Policy", ())))
    )


def _build_script_tag(headers: Headers) -> str:
    # Add `integrity` only if the CSP in `headers` needs it: a cached document would reject a newer devkit's script.
    script_hash = csp.get_script_hash()
    needs_hash = any(script_hash.encode() in value for _, value in headers)
    integrity = f' integrity="{script_hash}"' if needs_hash else ""
    return f'<script src="{script.get_versioned_url()}"{integrity}></script>'


def list_content_codings(message: RawResponseMessage) -> list[str]:
    codings = re.findall(r"[\w-]+", ",".join(message.headers.getall("Content-Encoding", ())).lower())
    return [coding for coding in codings if coding != "identity"]


def decode_body(body: StreamReader, codings: list[str]) -> AsyncIterator[bytes] | None:
    """Stream `body` decompressed. None if one of `codings` is unknown."""
    if not set(codings) <= _DECOMPRESSORS.keys():
        return None
    chunks: AsyncIterator[bytes] = body.iter_any()
    for coding in reversed(codings):
        chunks = _decompress_chunks(chunks, coding)
    return chunks


def remove_body_headers(headers: Headers) -> Headers:
    """Return `headers` without those that are wrong once the body has changed."""
    return [header for header in headers if header[0].lower() not in _BODY_HEADERS]


async def _decompress_chunks(chunks: AsyncIterator[bytes], coding: str) -> AsyncIterator[bytes]:
    decompressor = None
    async for chunk in chunks:
        if chunk:
            decompressor = decompressor or _DECOMPRESSORS[coding](chunk[0])
        while decompressor and (chunk or decompressor.data_available):
            try:
                decompressed, chunk = decompressor.decompress_sync(chunk, _MAX_CHUNK_BYTES), b""
            except Exception as error:  # each library raises its own type
                raise BodyDecodeError(f"it is not valid {coding}") from error
            yield decompressed


async def _inject_chunks(
    body_prefix: bytes, chunks: AsyncIterator[bytes], injector: ScriptInjector
) -> AsyncIterator[bytes]:
    yield injector.feed(body_prefix)
    async for chunk in chunks:
        yield injector.feed(chunk)
    yield injector.feed(b"", is_final=True)
