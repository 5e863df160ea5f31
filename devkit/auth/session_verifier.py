"""An adapter process that keeps running after a sign-in, to report which user a session cookie identifies.

`adapters/verifier.py` and `adapters/authjs.mjs` implement the other end. Each message is one line of JSON on a socket,
whose descriptor the adapter finds in DEVKIT_VERIFIER_FD. The adapter exits when that socket closes.
"""

import os
import select
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from devkit.core.context import get_cancellation_token
from devkit.core.processes import RUN_MARKER_VARIABLE
from devkit.core.subprocesses import MAX_OUTPUT_BYTES, CommandResult

_QUERY_TIMEOUT_SECONDS = 5
_EXIT_POLL_SECONDS = 0.05


class SessionQuery(msgspec.Struct):
    email: str
    cookie: str
    user_agent: str
    origin: str


class _Greeting(msgspec.Struct):
    identity: str  # of the session that the adapter has just created
    loaded_files: list[str]


class _QueryResult(msgspec.Struct):
    identity: str | None


class SessionVerifier:
    """Call `run_login` once. The other methods may be called from any thread."""

    def __init__(self) -> None:
        self.initial_identity: str | None = None  # None if the adapter exited, because it cannot verify its sessions
        self._socket, self._child_socket = socket.socketpair()
        self._socket.settimeout(_QUERY_TIMEOUT_SECONDS)
        self._process: subprocess.Popen[bytes] | None = None
        self._file_versions: dict[str, tuple[int, int] | None] = {}
        self._lock = threading.Lock()

    def run_login(self, argv: list[str], cwd: Path, env: Mapping[str, str], timeout: float) -> CommandResult:
        """Run the `login` action, and return its output as soon as the adapter exits or is ready for queries."""
        cancellation, descriptor = get_cancellation_token(), self._child_socket.fileno()
        # With the daemon's marker, `stop` finds an adapter that is still loading the app after the daemon was killed.
        marker = {key: value for key, value in os.environ.items() if key == RUN_MARKER_VARIABLE}
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            try:
                with self._child_socket:
                    self._process = process = subprocess.Popen(
                        argv,
                        cwd=cwd,
                        env={**env, **marker, "DEVKIT_VERIFIER_FD": str(descriptor)},
                        stdin=subprocess.DEVNULL,
                        stdout=stdout,
                        stderr=stderr,
                        pass_fds=[descriptor],
                        start_new_session=True,
                    )
            except (OSError, ValueError) as error:
                return CommandResult(127, "", f"cannot run {argv[0]}: {error}")
            threading.Thread(target=process.wait, daemon=True).start()
            with cancellation.interrupt_with(self._kill_process):
                exit_code = self._wait_for_greeting(process, time.monotonic() + timeout)
            return CommandResult(exit_code, _read_tail(stdout.fileno()), _read_tail(stderr.fileno()))

    def is_current(self) -> bool:
        """Whether the adapter runs, and no code or settings file that it loaded has changed since."""
        if not self._process or self._process.returncode is not None or self._socket.fileno() < 0:
            return False
        return all(_get_file_version(path) == version for path, version in self._file_versions.items())

    def identify_session(self, query: SessionQuery) -> str | None:
        """An opaque value that is the same while `query.cookie` signs in the same user. None if it signs in nobody."""
        with self._lock:
            try:
                self._socket.sendall(msgspec.json.encode(query) + b"\n")
                return msgspec.json.decode(self._read_line(), type=_QueryResult).identity
            except OSError, msgspec.DecodeError:
                self.close()  # a late response would be taken for that of the next query
                return None

    def close(self) -> None:
        self._kill_process()
        self._socket.close()
        self._child_socket.close()

    def _kill_process(self) -> None:
        if self._process and self._process.returncode is None:
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def _wait_for_greeting(self, process: subprocess.Popen[bytes], deadline: float) -> int | None:
        """The exit code of the `login` action, or None at `deadline`."""
        # A child of the app may keep the socket open after the adapter has exited.
        while not select.select([self._socket], [], [], _EXIT_POLL_SECONDS)[0]:
            if process.returncode is not None or time.monotonic() > deadline:
                return process.returncode
        with suppress(OSError, msgspec.DecodeError):
            greeting = msgspec.json.decode(self._read_line(), type=_Greeting)
            self._file_versions = {path: _get_file_version(path) for path in greeting.loaded_files}
            self.initial_identity = greeting.identity
            return 0
        with suppress(subprocess.TimeoutExpired):
            process.wait(max(0, deadline - time.monotonic()))
        return process.returncode

    def _read_line(self) -> bytes:
        with self._socket.makefile("rb") as stream:
            return stream.readline(MAX_OUTPUT_BYTES)


def _get_file_version(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def _read_tail(descriptor: int) -> str:
    offset = max(0, os.fstat(descriptor).st_size - MAX_OUTPUT_BYTES)
    return os.pread(descriptor, MAX_OUTPUT_BYTES, offset).decode(errors="replace")
