"""A client's connection to the proxy."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor

from aiohttp import web
from aiohttp.helpers import DEFAULT_CHUNK_SIZE
from aiohttp.http_parser import HttpRequestParserPy

from devkit.core import operating_system
from devkit.proxy.relay import MAX_HEADERS, MAX_LINE_BYTES, Relay

# aiohttp would log a traceback for each malformed request, after responding with 400.
_SILENT_LOGGER = logging.Logger(__name__, logging.CRITICAL)
# Not the default executor, whose threads may all be waiting for a page that is waiting for this lookup.
_UID_LOOKUP_EXECUTOR = ThreadPoolExecutor(2)


class ClientConnection(web.RequestHandler):
    def __init__(self, server: web.Server, relay: Relay, secure: bool) -> None:
        super().__init__(
            server,
            loop=asyncio.get_running_loop(),
            logger=_SILENT_LOGGER,
            access_log=None,  # type: ignore[arg-type]
        )
        # The C parser rejects requests that many apps accept: unknown methods, and curl's unescaped `?q=é`.
        self._parser = HttpRequestParserPy(
            self,
            self._loop,
            DEFAULT_CHUNK_SIZE,
            payload_exception=web.RequestPayloadError,
            auto_decompress=False,
            max_line_size=MAX_LINE_BYTES,
            max_field_size=MAX_LINE_BYTES,
            max_headers=MAX_HEADERS,
            max_msg_queue_size=self._max_msg_queue_size,
        )
        self.relay = relay
        self._secure = secure
        self._client_uid: int | None = None

    async def find_client_uid(self) -> int | None:
        """Return the user who owns the client's socket, or None if unknown. A known user is cached."""
        if self._client_uid is None and self.transport:
            client, server = map(self.transport.get_extra_info, ("peername", "sockname"))
            if client and server:
                self._client_uid = await asyncio.get_running_loop().run_in_executor(
                    _UID_LOOKUP_EXECUTOR, operating_system.find_client_uid, client[:2], server[:2]
                )
        return self._client_uid

    def data_received(self, data: bytes) -> None:
        if not self.relay.forward_unparsed(data, self._secure):
            super().data_received(data)

    def connection_lost(self, exc: BaseException | None) -> None:
        super().connection_lost(exc)
        self.relay.close()
