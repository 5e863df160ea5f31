"""Writes the app's response to the client, with its raw headers and only the framing that the client needs."""

from collections.abc import AsyncIterator, Iterable

from aiohttp import StreamReader, web
from aiohttp.http import RawResponseMessage

from devkit.proxy.document import BodyRewriter, Headers
from devkit.proxy.redirects import RedirectRewriter

_CONNECTION_HEADERS = (b"connection", b"keep-alive")


def serialize_head(start_line: str, headers: Iterable[tuple[bytes, bytes]]) -> bytes:
    return b"\r\n".join([start_line.encode(errors="surrogateescape"), *map(b": ".join, headers), b"\r\n"])


def serialize_response_head(message: RawResponseMessage, headers: Iterable[tuple[bytes, bytes]]) -> bytes:
    return serialize_head(f"HTTP/1.1 {message.code} {message.reason}", headers)


async def forward_response(
    request: web.BaseRequest,
    message: RawResponseMessage,
    body: StreamReader,
    rewriter: BodyRewriter | None,
    redirects: RedirectRewriter,
) -> bool:
    """Write `message` and `body` as the response to `request`. Returns whether the connection can stay open."""
    headers: Iterable[tuple[bytes, bytes]] = message.raw_headers
    new_body: AsyncIterator[bytes] | None = None
    body_prefix = b""
    if rewriter:
        if "Content-Type" not in message.headers and message.code // 100 != 3:
            body_prefix = await body.readany()  # a browser also waits for this, to sniff the type
        headers, new_body = rewriter.rewrite_response(message, body_prefix, body, redirects)
        if new_body:
            body_prefix = b""
    is_bodiless = request.method == "HEAD" or message.code in (204, 304)
    has_length = is_bodiless or (new_body is None and not message.chunked and "Content-Length" in message.headers)
    is_chunked = not has_length and request.version.minor > 0
    # Closing the connection is the only way to stop an upload that the app has rejected.
    keep_alive = request.keep_alive and request.version.minor > 0
    keep_alive = keep_alive and (not message.should_close or request.content.is_eof())
    if message.should_close or not keep_alive or not (has_length or (is_chunked and message.chunked)):
        headers = _replace_framing_headers(headers, has_length, is_chunked, keep_alive)
    head = redirects.rewrite_head(serialize_response_head(message, headers))
    if is_bodiless:
        await request.writer.write(head)
    elif has_length:
        await request.writer.write(head + body_prefix + body.read_nowait())
        if not body.at_eof():
            await _write_body(request, b"", body.iter_any())
    else:
        await request.writer.write(head)
        if is_chunked:
            request.writer.enable_chunking()
        await _write_body(request, body_prefix, new_body or body.iter_any())
    return keep_alive


def _replace_framing_headers(
    headers: Iterable[tuple[bytes, bytes]], has_length: bool, is_chunked: bool, keep_alive: bool
) -> Headers:
    """Return `headers` framed for the client's connection, which stays open when the app closes its own."""
    removed_names = _CONNECTION_HEADERS if has_length else (*_CONNECTION_HEADERS, b"transfer-encoding")
    new_headers = [header for header in headers if header[0].lower() not in removed_names]
    if is_chunked:
        new_headers.append((b"Transfer-Encoding", b"chunked"))
    if not keep_alive:
        new_headers.append((b"Connection", b"close"))
    return new_headers


async def _write_body(request: web.BaseRequest, prefix: bytes, chunks: AsyncIterator[bytes]) -> None:
    if prefix:
        await request.writer.write(prefix)
    async for chunk in chunks:
        if chunk:
            await request.writer.write(chunk)
    await request.writer.write_eof()
