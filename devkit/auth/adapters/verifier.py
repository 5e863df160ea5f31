"""Keeps the adapter running after a sign-in, to report which user a session cookie identifies.

`devkit/auth/session_verifier.py` is the other end of the socket.
"""

from __future__ import annotations

import contextlib
import json
import os
import socket
import sys
import threading
from collections.abc import Iterator
from typing import Any

from .protocol import Adapter, LoginRequest, LoginResponse
from .source import iterate_app_modules

_IDLE_TIMEOUT_SECONDS = 600  # devkit reuses no session for longer


class Verifier:
    def __init__(self) -> None:
        self._socket: socket.socket | None = None
        self._read_paths: set[str] = set()
        with contextlib.suppress(KeyError, OSError):  # no verifier was requested, or a wrapper script closed the socket
            self._socket = socket.socket(fileno=int(os.environ.pop("DEVKIT_VERIFIER_FD")))
            self._socket.set_inheritable(False)

    @contextlib.contextmanager
    def record_file_reads(self) -> Iterator[None]:
        """Collect the project's files that the block reads, such as `.env` or a file that holds the secret key."""
        root, is_recording = os.environ["DEVKIT_ROOT"] + os.sep, True

        def record_open(event: str, arguments: tuple[Any, ...]) -> None:
            if event == "open" and is_recording and not isinstance(arguments[0], int):
                path = os.path.abspath(os.fsdecode(arguments[0]))
                is_read_only = not arguments[2] & (os.O_WRONLY | os.O_RDWR)
                if is_read_only and path.startswith(root) and not path.endswith(".pyc") and "-packages/" not in path:
                    self._read_paths.add(path)

        if self._socket:
            sys.addaudithook(record_open)
        try:
            yield
        finally:
            is_recording = False

    def serve_queries(self, adapter: Adapter, login: LoginRequest, response: LoginResponse) -> None:
        """Respond to queries until the socket closes. `response` is the result of `login`.

        Returns at once if the adapter does not recognise the session that it has just created.
        """
        # A thread of the app, such as a scheduler's, would repeat the server's work for as long as this process runs.
        if not self._socket or threading.active_count() > 1:
            return
        with open(os.devnull, "w") as null:
            os.dup2(null.fileno(), 1)
            os.dup2(null.fileno(), 2)
        cookies = response["cookies"].items()
        login.cookie = "; ".join(f"{name}={cookie['value']}" for name, cookie in cookies if cookie["value"])
        identity = _identify_session(adapter, login)
        if identity is None:
            return
        paths = self._read_paths | {os.path.abspath(module.__file__) for module in iterate_app_modules()}
        self._socket.settimeout(_IDLE_TIMEOUT_SECONDS)
        with contextlib.suppress(OSError):
            self._send_message({"identity": identity, "loaded_files": sorted(paths)})
            for line in self._socket.makefile("rb"):
                vars(login).update(json.loads(line))
                self._send_message({"identity": _identify_session(adapter, login)})

    def _send_message(self, message: dict[str, Any]) -> None:
        self._socket.sendall(json.dumps(message).encode() + b"\n")


def _identify_session(adapter: Adapter, login: LoginRequest) -> str | None:
    """Any failure, such as a dropped table, means that the session is invalid. The next sign-in reports its cause."""
    try:
        try:
            return adapter.identify_session(login)
        finally:
            adapter.close_connections()
    except Exception:
        return None
