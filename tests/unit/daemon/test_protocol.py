"""Neither end of the socket serves a peer that has another protocol version."""

import asyncio
import tempfile
from contextlib import asynccontextmanager

import pytest

from devkit.daemon.operations import OperationDispatcher
from devkit.daemon.server import IpcServer
from devkit.ipc import protocol


@asynccontextmanager
async def serve_on_socket(handle_connection):
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:  # private, and short enough for a socket path
        async with await asyncio.start_unix_server(handle_connection, path := f"{directory}/socket"):
            yield path


def serve_daemon():
    return serve_on_socket(IpcServer(OperationDispatcher(components=None)).handle_connection)


def send_request(path, *request):
    return asyncio.to_thread(protocol.exchange_frames, path, request, print, 30)


@pytest.mark.parametrize("hello", [("hello",), ("hello", protocol.VERSION + 1)], ids=["first release", "newer"])
async def test_the_client_sends_nothing_to_a_daemon_of_another_version(hello):
    received = asyncio.Future()

    async def send_hello(reader, writer):
        writer.write(protocol.pack_frame(*hello))
        received.set_result(await reader.read())
        writer.close()

    async with serve_on_socket(send_hello) as path:
        with pytest.raises(ConnectionRefusedError):
            await send_request(path, "ping")
        assert await received == b""


@pytest.mark.parametrize(
    "frame",
    [
        ("ping",),
        ("command", "/", {}, "/", ["ensure"]),
        ("call", "/", {}, "drive.step", b""),
        (protocol.VERSION + 1, "ping"),
    ],
)
async def test_the_daemon_closes_the_connection_of_a_client_of_another_version(frame):
    async with serve_daemon() as path:
        reader, writer = await asyncio.open_unix_connection(path)
        writer.write(protocol.pack_frame(*frame))
        assert await reader.read() == protocol.pack_frame("hello", protocol.VERSION)
        writer.close()


@pytest.mark.parametrize(("name", "body"), [("unknown", b"\x80"), ("take-shots", b"\x80")], ids=["name", "fields"])
async def test_the_daemon_declines_an_operation_that_it_does_not_understand(name, body):
    async with serve_daemon() as path:
        assert await send_request(path, "ping") == ("done",)
        assert await send_request(path, "call", "/", {}, name, body) == ("declined",)
