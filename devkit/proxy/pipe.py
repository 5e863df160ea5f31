"""Copies bytes from one connection to another without parsing them."""

import asyncio
import re
from contextlib import suppress

from aiohttp import web
from aiohttp.base_protocol import BaseProtocol
from aiohttp.client_proto import ResponseHandler
from aiohttp.http import StreamWriter

from devkit.proxy.redirects import RedirectRewriter

_COMMON_STATUSES = (b"HTTP/1.1 20", b"HTTP/1.1 304")
_REDIRECT_STATUS = re.compile(rb"HTTP/1\.. 30[12378]")
_STATUS_LENGTH = len(b"HTTP/1.1 200")
_HEAD_END = re.compile(rb"\n\r?\n")
_MAX_REDIRECT_HEAD_BYTES = 1 << 18  # Chromium refuses a larger response head


async def tunnel_connection(client: web.RequestHandler, upstream: ResponseHandler) -> None:
    """Relay an upgraded connection as raw bytes, which preserves every WebSocket feature.

    Returns when `upstream` closes. If `client` closes, aiohttp cancels the call.
    """
    to_client = Pipe(upstream, client)
    client.set_parser(Pipe(client, upstream))  # type: ignore[arg-type]
    upstream.set_parser(to_client, None)
    if upstream.is_connected():
        await to_client.ended.wait()


class Pipe:
    """Implements aiohttp's WebSocket parser interface. It buffers nothing, so a close loses no data."""

    def __init__(self, source: BaseProtocol, target: BaseProtocol) -> None:
        self._source = source
        self._target = target
        self._resume_task: asyncio.Task[None] | None = None
        self.ended = asyncio.Event()

    def feed_data(self, data: bytes) -> tuple[bool, bytes]:
        if self._target.transport:
            self._target.transport.write(data)
        if self._target.writing_paused and self._source.transport and not self._resume_task:
            self._source.transport.pause_reading()
            self._resume_task = asyncio.create_task(self._resume_after_drain(self._source.transport))
        return False, b""

    def feed_eof(self) -> None:
        self.ended.set()

    def close_target(self) -> None:
        if self._target.transport:
            self._target.transport.close()

    async def _resume_after_drain(self, source: asyncio.Transport) -> None:
        with suppress(ConnectionError):
            await StreamWriter(self._target, asyncio.get_running_loop()).drain()
        self._resume_task = None
        if not source.is_closing():
            source.resume_reading()


class AssetPipe(Pipe):
    """Relays the responses to asset requests. It buffers only the head of a redirect, to rewrite it."""

    def __init__(self, source: BaseProtocol, target: BaseProtocol, upstream_address: tuple[str, int]) -> None:
        super().__init__(source, target)
        self.pending_request_head = b""  # while set, the next byte from `source` starts the response to this request
        self._upstream_address = upstream_address
        self._buffer = b""

    def feed_data(self, data: bytes) -> tuple[bool, bytes]:
        if self.pending_request_head:
            if self._buffer or not data.startswith(_COMMON_STATUSES):
                if not (data := self._rewrite_redirect(data)):
                    return False, b""
            self.pending_request_head = b""
        return super().feed_data(data)

    def _rewrite_redirect(self, data: bytes) -> bytes:
        """Return the bytes to send for the start of a response, or none until enough of it has arrived."""
        data, self._buffer = self._buffer + data, b""
        is_redirect = _REDIRECT_STATUS.match(data)
        if is_redirect and (head_end := _HEAD_END.search(data)):
            redirects = RedirectRewriter(self.pending_request_head, self._upstream_address)
            return redirects.rewrite_head(data[: head_end.end()]) + data[head_end.end() :]
        if len(data) < (_MAX_REDIRECT_HEAD_BYTES if is_redirect else _STATUS_LENGTH):
            self._buffer = data
            return b""
        return data
