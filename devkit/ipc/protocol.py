"""The frames of the daemon's socket. The fast path imports this, so it uses only built-in modules.

A frame is a 4-byte length and a marshalled tuple. A connection carries one request:

    daemon  ("hello", VERSION)       first, so that no request is left for a frozen daemon to run later
    client  (VERSION, "ping")
            (VERSION, "command", cwd, env, package_directory, argv)
            (VERSION, "call", cwd, env, operation_name, request)
    daemon  ("alive",) each second and ("progress", line), then one of:
            ("done", *values)
            ("error", exit_code, code, message, fix, details)
            ("exec", argv, env)      the client must replace itself with this command
            ("plan", actions)        nothing was done; the client must run the command, which applies the plan
            ("declined",)            nothing was done

Either end closes the connection if the other has another VERSION. The client then acts as if there were no daemon, and
its next ensure replaces the daemon. A client that closes the connection before the last frame cancels its request.
"""

import _socket
import marshal
import os
lazy from collections.abc import Callable
lazy from typing import Any

from devkit.core import paths

VERSION = 1  # raise it when a frame changes
READ_TIMEOUT_SECONDS = 15.0


def pack_frame(*values: Any) -> bytes:
    body = marshal.dumps(values, 4)
    return len(body).to_bytes(4, "big") + body


def exchange_frames(
    path: str, request: tuple[object, ...], on_progress: Callable[[str], object], hello_timeout: float
) -> Any:
    """Send `request` on a new connection, and return the last frame. Raise OSError if the daemon gives none."""
    connection = open_connection(path, hello_timeout)
    try:
        return send_request(connection, request, on_progress)
    finally:
        connection.close()


def open_connection(path: str, hello_timeout: float) -> _socket.socket:
    """Return a connection to a daemon of this VERSION that sent `hello` within `hello_timeout` seconds."""
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        connection.settimeout(hello_timeout)
        connection.connect(path)
        if not paths.is_private_directory(os.path.dirname(path)):
            raise PermissionError(path)  # the request holds the caller's environment
        if _receive_frame(connection) != ("hello", VERSION):
            raise ConnectionRefusedError("the daemon uses another protocol version")
    except BaseException:
        connection.close()
        raise
    return connection


def send_request(connection: _socket.socket, request: tuple[object, ...], on_progress: Callable[[str], object]) -> Any:
    """Send `request`, pass each progress line to `on_progress`, and return the last frame."""
    connection.settimeout(READ_TIMEOUT_SECONDS)
    connection.sendall(pack_frame(VERSION, *request))
    while (frame := _receive_frame(connection))[0] in ("alive", "progress"):
        if frame[0] == "progress":
            on_progress(frame[1])
    return frame


def _receive_frame(connection: _socket.socket) -> Any:
    return marshal.loads(_receive_exactly(connection, int.from_bytes(_receive_exactly(connection, 4), "big")))


def _receive_exactly(connection: _socket.socket, size: int) -> bytearray:
    data = bytearray()
    while len(data) < size:
        if not (chunk := connection.recv(size - len(data))):
            raise ConnectionResetError
        data += chunk
    return data
