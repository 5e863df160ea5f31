"""Calls the operations of a checkout's daemon: through its socket, or directly if this process is that daemon."""

import os
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Protocol

import msgspec

from devkit.core import paths
from devkit.core.cancellation import CancellationToken
from devkit.core.context import Caller
from devkit.core.errors import ERROR_TYPE_BY_EXIT_CODE, ProjectError
from devkit.ipc import protocol
from devkit.ipc.operation import Operation

_PING_TIMEOUT_SECONDS = 60


class Target(Protocol):
    """A checkout and who is calling its daemon. `devkit.project.Checkout` is one."""

    @property
    def root(self) -> Path: ...

    @property
    def context(self) -> Caller: ...


class LocalDaemon(Protocol):
    def call_from_thread[Request: msgspec.Struct, Reply: msgspec.Struct](
        self, operation: Operation[Request, Reply], request: Request, caller: Caller
    ) -> Reply: ...


# Holds one entry in a daemon's process. The key is its checkout's device and inode, as in the name of its socket.
_local_daemons: dict[tuple[int, int], LocalDaemon] = {}


@contextmanager
def register_local_daemon(root: Path, daemon: LocalDaemon) -> Iterator[None]:
    """Route this process's calls for the checkout at `root` to `daemon`."""
    _local_daemons[key := _get_directory_key(root)] = daemon
    try:
        yield
    finally:
        del _local_daemons[key]


def is_local_daemon(root: Path) -> bool:
    """Whether this process is the daemon of the checkout at `root`."""
    return _get_directory_key(root) in _local_daemons


def call_operation[Request: msgspec.Struct, Reply: msgspec.Struct](
    target: Target, operation: Operation[Request, Reply], request: Request, *, cleanup: bool = False
) -> Reply:
    """Run `operation` in the daemon of `target`, which an ensure must have started. This blocks the thread.

    Cancelling the caller cancels the operation, unless it is a `cleanup` that must run even then.
    """
    caller = msgspec.structs.replace(target.context, cancellation=CancellationToken()) if cleanup else target.context
    if daemon := _local_daemons.get(_get_directory_key(target.root)):
        return daemon.call_from_thread(operation, request, caller)
    message = ("call", str(caller.cwd), dict(caller.env), operation.name, msgspec.msgpack.encode(request))
    try:
        with (
            closing(protocol.open_connection(_get_socket_path(target), protocol.READ_TIMEOUT_SECONDS)) as connection,
            caller.cancellation.interrupt_with(lambda: connection.shutdown(socket.SHUT_RDWR)),
        ):
            frame = protocol.send_request(connection, message, caller.report_progress)
    except OSError:
        raise create_daemon_gone_error() from None
    match frame:
        case ("done", body):
            return msgspec.msgpack.decode(body, type=operation.reply_type)
        case ("error", exit_code, *fields):
            raise ERROR_TYPE_BY_EXIT_CODE[exit_code](*fields)
    raise create_daemon_gone_error()


def ping_daemon(target: Target) -> bool:
    """Whether the daemon answers, which it does only once its proxy listens. Raises OSError if there is none."""
    if is_local_daemon(target.root):
        return True
    return bool(
        protocol.exchange_frames(_get_socket_path(target), ("ping",), print, _PING_TIMEOUT_SECONDS) == ("done",)
    )


def create_daemon_gone_error() -> ProjectError:
    return ProjectError(
        "resident-gone",
        "devkit's daemon stopped answering",
        "run this again; `devkit logs --tag devkit` shows what happened",
    )


def _get_socket_path(target: Target) -> str:
    return paths.get_daemon_socket_path(target.context.env, str(target.root))


def _get_directory_key(directory: Path) -> tuple[int, int]:
    status = os.stat(directory)
    return status.st_dev, status.st_ino
