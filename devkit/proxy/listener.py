"""Accepts IPv4 and IPv6 loopback connections, with or without TLS.

The daemon loads only this part of the proxy at startup, so it imports no HTTP library.
"""

import asyncio
import errno
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress

_TLS_HANDSHAKE = b"\x16"
_FIRST_BYTE_TIMEOUT_SECONDS = 600  # browsers preconnect, and use the connection much later or never

# Takes ownership of a socket. The flag is whether the client began a TLS handshake.
ConnectionHandler = Callable[[socket.socket, bool], Awaitable[None]]


def bind_loopback(port: int) -> list[socket.socket]:
    """Listen on `port`. Raises OSError if it is taken in either family. Without IPv6, returns one socket."""
    sockets = [socket.create_server(("127.0.0.1", port), backlog=1024)]
    try:
        sockets.append(socket.create_server(("::1", port), family=socket.AF_INET6, backlog=1024))
    except OSError as error:
        if error.errno not in (errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT):
            sockets[0].close()
            raise
    return sockets


class ProxyListener:
    def __init__(self, port: int, handle_connection: ConnectionHandler) -> None:
        self._handle_connection = handle_connection
        self._loop = asyncio.get_running_loop()
        self._sockets = bind_loopback(port)
        self._tasks = {asyncio.create_task(self._accept_connections(server_socket)) for server_socket in self._sockets}

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)
        for server_socket in self._sockets:
            server_socket.close()

    async def _accept_connections(self, server_socket: socket.socket) -> None:
        server_socket.setblocking(False)
        while True:
            await self._wait_until_readable(server_socket)
            try:
                client, _ = server_socket.accept()
            except BlockingIOError, ConnectionError:
                continue
            except OSError:  # out of file descriptors, until some connection ends
                await asyncio.sleep(0.1)
                continue
            client.setblocking(False)
            self._tasks.add(task := asyncio.create_task(self._dispatch_connection(client)))
            task.add_done_callback(self._tasks.discard)

    async def _dispatch_connection(self, client: socket.socket) -> None:
        is_handed_off = False
        try:
            with suppress(OSError):
                async with asyncio.timeout(_FIRST_BYTE_TIMEOUT_SECONDS):
                    await self._wait_until_readable(client)
                if first_byte := client.recv(1, socket.MSG_PEEK):
                    await self._handle_connection(client, first_byte == _TLS_HANDSHAKE)
                    is_handed_off = True
        finally:
            if not is_handed_off:
                client.close()

    async def _wait_until_readable(self, sock: socket.socket) -> None:
        ready = asyncio.Event()
        self._loop.add_reader(sock, ready.set)
        try:
            await ready.wait()
        finally:
            self._loop.remove_reader(sock)
