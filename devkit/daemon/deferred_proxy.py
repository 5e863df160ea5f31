"""Listens on the proxy's port at once, and loads the proxy later: importing it takes longer than the daemon's start."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress

from devkit.core.lazy_imports import defer_imports_of
from devkit.proxy.listener import ProxyListener
lazy from devkit.proxy.server import ProxyServer

_LOAD_DELAY_SECONDS = 0.3  # leaves the CPU to the ensure that started the daemon, unless a client connects first


class DeferredProxy:
    def __init__(self, port: int, create_server: Callable[[], ProxyServer]) -> None:
        self._has_client = asyncio.Event()
        self._listener = ProxyListener(port, self._handle_connection)
        self._server = asyncio.create_task(self._load_server(create_server))

    async def close(self) -> None:
        await self._listener.close()
        if not self._server.cancel():
            await self._server.result().close()

    async def _load_server(self, create_server: Callable[[], ProxyServer]) -> ProxyServer:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._has_client.wait(), _LOAD_DELAY_SECONDS)
        await asyncio.to_thread(_import_server)
        return create_server()

    async def _handle_connection(self, client: socket.socket, tls: bool) -> None:
        self._has_client.set()
        await (await asyncio.shield(self._server)).handle_connection(client, tls)


def _import_server() -> None:
    """Leaves out aiohttp's connector, which devkit does not use and which loads the certificate store."""
    with defer_imports_of("aiohttp", "aiohttp.client", "aiohttp.web"):
        import devkit.proxy.server  # noqa: F401, PLC0415
