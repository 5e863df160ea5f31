"""Serves an aiohttp application on 127.0.0.1 only."""

import contextlib
import logging
import socket
from collections.abc import AsyncIterator

from aiohttp import web

from devkit.core import processes
from devkit.core.errors import ProjectError, UsageError
from devkit.services import ports

# URLs here contain tokens, and aiohttp logs a request that it cannot parse.
_SILENT_LOGGER = logging.Logger("devkit.agents.ui", logging.CRITICAL + 1)


def check_port(port: int) -> None:
    if port in ports.BROWSER_BLOCKED_PORTS:
        raise UsageError("bad-usage", f"browsers refuse port {port}", "give another --port")
    if not ports.is_free(port):
        raise ProjectError(
            "port-taken", f"port {port} is held by {processes.describe_port_owner(port)}", "give another --port"
        )


def bind_port(port: int) -> socket.socket:
    """Return a socket that listens on `port`, or on any free port if that is 0."""
    if port:
        check_port(port)
    return socket.create_server(("127.0.0.1", port))


@contextlib.asynccontextmanager
async def serve_application(app: web.Application, listener: socket.socket) -> AsyncIterator[None]:
    runner = web.AppRunner(app, access_log=None, logger=_SILENT_LOGGER, shutdown_timeout=2)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        yield
    finally:
        await runner.cleanup()
