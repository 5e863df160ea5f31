"""The proxy's connection to the app. It accepts the malformed responses that browsers accept and aiohttp rejects."""

import asyncio
import os
import re
from contextlib import suppress

from aiohttp.client_proto import ResponseHandler

from devkit.proxy.pipe import Pipe

_RESPONSE_HEAD = re.compile(rb"HTTP/1\..*?\n\r?\n", re.S)
_CONTENT_LENGTH = re.compile(rb"^content-length:[ \t]*(\d*).*\n", re.I | re.M)


class UpstreamConnection(ResponseHandler):
    """Parses the app's responses, unless `bypass_pipe` is set, which then receives the raw bytes."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__(loop)
        self.bypass_pipe: Pipe | None = None
        self.disconnected: asyncio.Future[None] = loop.create_future()

    def data_received(self, data: bytes) -> None:
        if self.bypass_pipe:
            self.bypass_pipe.feed_data(data)
            return
        # Bytes after the end of a response, such as a body for HEAD, make the parser discard everything fed with them.
        # Each head is therefore fed alone.
        while (
            not self.upgraded
            and (self._payload is None or self._payload.is_eof())
            and (head := _RESPONSE_HEAD.match(data))
        ):
            super().data_received(_remove_redundant_content_length(head[0]))
            if not (data := data[head.end() :]):
                return
        super().data_received(data)

    def connection_lost(self, exc: BaseException | None) -> None:
        if exc and self.transport and not self.transport.get_extra_info("sslcontext"):
            # An app may reject an upload and close. The next write then fails with its response still unread.
            with suppress(OSError):
                self.data_received(os.read(self.transport.get_extra_info("socket").fileno(), 1 << 20))
        super().connection_lost(exc)
        self.disconnected.set_result(None)
        if self.bypass_pipe:
            self.bypass_pipe.close_target()


def _remove_redundant_content_length(head: bytes) -> bytes:
    """Return `head` without a Content-Length that duplicates another or that Transfer-Encoding overrides."""
    if b"\ntransfer-encoding:" in head.lower():
        return _CONTENT_LENGTH.sub(b"", head)
    lengths = _CONTENT_LENGTH.findall(head)
    return _CONTENT_LENGTH.sub(b"", head, len(lengths) - 1) if lengths[1:] and len(set(lengths)) == 1 else head
