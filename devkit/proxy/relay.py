"""Forwards one client's requests to the app, and the responses back.

aiohttp parses both sides, but the raw start line and headers are forwarded. aiohttp's client and Response would add and
normalise headers, and cost more than the rest of the proxy.

Each client connection has its own upstream connection and there is no pool, so the app sees the same connections as
without the proxy.
"""

import asyncio
import re
import ssl
from collections.abc import Callable
from functools import cache

from aiohttp import ClientError, EofStream, StreamReader, web
from aiohttp.http import HttpProcessingError, RawResponseMessage, StreamWriter

from devkit.core.errors import ProjectError
from devkit.proxy.document import BodyDecodeError, BodyRewriter, FetchedPages
from devkit.proxy.pipe import AssetPipe, tunnel_connection
from devkit.proxy.redirects import RedirectRewriter
from devkit.proxy.responses import forward_response, serialize_head, serialize_response_head
from devkit.proxy.targets import mentions_reserved_name
from devkit.proxy.upstream import UpstreamConnection

# Higher than the limits of browsers and servers, so that the app is the one to reject a request.
MAX_LINE_BYTES = 1 << 21
MAX_HEADERS = 2_000
CONNECTION_ERRORS = (OSError, ClientError, HttpProcessingError, EofStream, web.RequestPayloadError)
_CONNECT_TIMEOUT_SECONDS = 10
_CONDITIONAL_HEADERS = (b"if-none-match", b"if-modified-since")
_FORWARDED_HTTPS_HEADER = (b"X-Forwarded-Proto", b"https")
# Exactly one bodiless browser request for a subresource. The class of valid header bytes compiles to a bitmap, which
# matches faster than `[^\r\n]`.
_ASSET_REQUEST = re.compile(
    rb"GET (?P<target>/[^ \r\n]*) HTTP/1\.1\r\n(?=(?s:.*)\nSec-Fetch-Dest: (?:script|style|image|font)\r)"
    rb"(?:(?!(?i:content-length|transfer-encoding|upgrade|x-forwarded-proto):)[\t -~\x80-\xff]++\r\n)++\r\n"
)

# Returns the app's scheme, host and port. Raises a DevkitError with the cause if the app is down.
ResolveUpstream = Callable[[], tuple[str, str, int]]


@cache
def _get_unverified_ssl_context() -> ssl.SSLContext:
    """Dev servers use self-signed certificates. The listener is identified by its process instead."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return context


class _WrittenResponse(web.StreamResponse):
    """Tells aiohttp that the response has already been written."""

    async def prepare(self, request: web.BaseRequest) -> None:
        pass

    async def write_eof(self, data: bytes = b"") -> None:
        pass

    @property
    def keep_alive(self) -> bool:
        return self is _KEEP_OPEN


_KEEP_OPEN, _CLOSE = _WrittenResponse(), _WrittenResponse()


class Relay:
    def __init__(self, resolve_upstream: ResolveUpstream, fetched_pages: FetchedPages) -> None:
        self._resolve_upstream = resolve_upstream
        self._fetched_pages = fetched_pages
        self._loop = asyncio.get_running_loop()
        self._upstream: UpstreamConnection | None = None
        self._parser_skips_body: bool | None = None
        self._upstream_address = ("", 0)
        self._asset_pipe: AssetPipe | None = None  # set between requests, while both connections are reusable

    def forward_unparsed(self, data: bytes, secure: bool) -> bool:
        """Forward `data` and its response without parsing, if it is an asset request. Returns whether it was.

        A dev server's page makes hundreds of these. The proxy rewrites only redirects in them, and a browser sends no
        further request until it has the whole response, so the end of the response need not be found.
        """
        if (upstream := self._upstream) is None:
            return False
        if self._asset_pipe and upstream.transport and _is_asset_request(data):
            request_head = b"%b%b: %b\r\n\r\n" % (data[:-2], *_FORWARDED_HTTPS_HEADER) if secure else data
            self._asset_pipe.pending_request_head = request_head
            upstream.bypass_pipe = self._asset_pipe
            upstream.transport.write(request_head)
            return True
        upstream.bypass_pipe = self._asset_pipe = None
        return False

    def close(self) -> None:
        if self._upstream is not None:
            self._upstream.close()
        self._upstream = self._parser_skips_body = self._asset_pipe = None

    async def _connect_upstream(self) -> UpstreamConnection:
        self.close()
        scheme, host, port = self._resolve_upstream()
        self._upstream_address = host, port
        ssl_context = _get_unverified_ssl_context() if scheme == "https" else None
        try:
            async with asyncio.timeout(_CONNECT_TIMEOUT_SECONDS):
                _, self._upstream = await self._loop.create_connection(
                    lambda: UpstreamConnection(self._loop),
                    host,
                    port,
                    ssl=ssl_context,
                    server_hostname="localhost" if ssl_context else None,
                )
        except OSError as error:
            raise ProjectError(
                "app-down", f"the app does not take connections on port {port}", "devkit ensure"
            ) from error
        return self._upstream

    def _send_request_head(self, upstream: UpstreamConnection, head: bytes) -> None:
        # The parser is reused for the connection, except that it must be told when a response to HEAD has no body.
        if (is_head_request := head.startswith(b"HEAD ")) is not self._parser_skips_body:
            self._parser_skips_body = is_head_request
            upstream.set_response_params(
                skip_payload=is_head_request,
                read_until_eof=True,
                auto_decompress=False,
                max_line_size=MAX_LINE_BYTES,
                max_field_size=MAX_LINE_BYTES,
                max_headers=MAX_HEADERS,
            )
        if upstream.transport:
            upstream.transport.write(head)

    async def check_upstream(self, host: str) -> None:
        """Raise a DevkitError unless the app responds to `GET /` for `host`, with any status."""
        try:
            upstream = await self._connect_upstream()
            self._send_request_head(upstream, f"GET / HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n".encode())
            async with asyncio.timeout(_CONNECT_TIMEOUT_SECONDS):
                await upstream.read()
        except CONNECTION_ERRORS as error:
            raise _create_no_response_error(error) from error
        finally:
            self.close()

    async def forward_request(self, request: web.BaseRequest, rewriter: BodyRewriter | None) -> web.StreamResponse:
        """Forward `request` and write its response. Raises a DevkitError only before a final response has started."""
        upstream, self._asset_pipe = self._upstream, None
        is_reused = upstream is not None and upstream.is_connected() and not upstream.should_close
        if upstream is None or not is_reused:
            upstream = await self._connect_upstream()
        # A 304 would leave the browser with a copy that was cached without the rewrite.
        remove_conditions = rewriter is not None and (
            request in self._fetched_pages or "Service-Worker" in request.headers
        )
        request_head = _serialize_request_head(request, remove_conditions)
        redirects = RedirectRewriter(request_head, self._upstream_address)
        self._send_request_head(upstream, request_head)
        upload = asyncio.create_task(self._upload_body(request, upstream)) if request.body_exists else None
        is_reusable = False
        try:
            message, body = await _read_final_response(request, upstream, redirects, is_reused)
            if message.code == 101:
                await request.writer.write(serialize_response_head(message, message.raw_headers))
                await tunnel_connection(request.protocol, upstream)
                return _CLOSE
            self._fetched_pages.record_response(request, message)
            keep_alive = await forward_response(request, message, body, rewriter, redirects)
            if upload:  # an app may respond first and read the body afterwards
                await asyncio.wait([upload, upstream.disconnected], return_when=asyncio.FIRST_COMPLETED)
                keep_alive = keep_alive and request.content.is_eof()
            is_reusable = keep_alive and (not upload or upload.done()) and not upstream.should_close
            return _KEEP_OPEN if keep_alive else _CLOSE
        except (*CONNECTION_ERRORS, BodyDecodeError):
            return _CLOSE  # without terminating the body, so the client sees the truncation
        finally:
            if upload and not upload.done():
                upload.cancel()
                await asyncio.wait([upload])
            if is_reusable:
                self._asset_pipe = AssetPipe(upstream, request.protocol, self._upstream_address)
            else:
                self.close()

    async def _upload_body(self, request: web.BaseRequest, upstream: UpstreamConnection) -> None:
        """Runs concurrently with the response, which may start first: a rejection, `100 Continue` or an echo."""
        writer = StreamWriter(upstream, self._loop)
        if "Transfer-Encoding" in request.headers:
            writer.enable_chunking()
        try:
            async for chunk in request.content.iter_any():
                await writer.write(chunk)
            await writer.write_eof()
        except HttpProcessingError, web.RequestPayloadError:
            upstream.close()
        except CONNECTION_ERRORS:
            upstream.force_close()


def _is_asset_request(data: bytes) -> bool:
    """Whether `data` is a request for an asset whose target needs no access check."""
    request = _ASSET_REQUEST.fullmatch(data)
    return request is not None and not mentions_reserved_name(request["target"].decode(errors="replace"))


def _create_no_response_error(error: BaseException) -> ProjectError:
    outcome = "gave an answer that is not HTTP" if isinstance(error, HttpProcessingError) else "gave no answer"
    return ProjectError("app-no-answer", f"the app took the request and {outcome}", "devkit logs --errors")


def _serialize_request_head(request: web.BaseRequest, remove_conditions: bool) -> bytes:
    headers = request.raw_headers
    if remove_conditions:
        headers = tuple(header for header in headers if header[0].lower() not in _CONDITIONAL_HEADERS)
    if request.secure and "X-Forwarded-Proto" not in request.headers:
        headers += (_FORWARDED_HTTPS_HEADER,)
    return serialize_head(f"{request.method} {request.raw_path} HTTP/1.{request.version.minor}", headers)


async def _read_final_response(
    request: web.BaseRequest, upstream: UpstreamConnection, redirects: RedirectRewriter, is_reused: bool
) -> tuple[RawResponseMessage, StreamReader]:
    """Forward interim responses to `request`, and return the first final or 101 response."""
    try:
        message, body = await upstream.read()
        while message.code < 200 and message.code != 101:
            await request.writer.write(redirects.rewrite_head(serialize_response_head(message, message.raw_headers)))
            message, body = await upstream.read()
    except CONNECTION_ERRORS as error:
        if is_reused and not isinstance(error, HttpProcessingError):
            raise  # the app closed an idle connection as it was reused; closing the client's makes it retry
        raise _create_no_response_error(error) from error
    return message, body
