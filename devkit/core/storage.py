"""State on disk. Each write ends in a rename, so a reader sees either the old file or the new one."""

import fcntl
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from devkit.core import ownership, paths
from devkit.core.context import get_cancellation_token
from devkit.core.errors import MachineError


class VersionedStruct(msgspec.Struct, kw_only=True):
    """A subclass increments the default of `version` when an older devkit could no longer read it."""

    version: int = 1


def check_state_directory(directory: Path) -> None:
    """Raise unless this user owns `directory` and can write to it, or can create it. Changes nothing."""
    existing = Path(paths.find_existing_ancestor(str(directory)))
    if existing == directory and directory.stat().st_uid != os.getuid():
        raise _create_foreign_directory_error(directory)
    if not (existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)):
        raise MachineError(
            "system-error",
            f"devkit keeps its state in {directory}, but {existing} is not a writable directory",
            "set DEVKIT_HOME to a writable directory, or make that one writable",
        )


def _create_foreign_directory_error(directory: Path) -> MachineError:
    return MachineError(
        "folder-not-ours", f"{directory} belongs to another user", "set DEVKIT_HOME to a directory that you own"
    )


def make_private_directory(directory: Path) -> Path:
    """Create `directory` with mode 0700, or set that mode if it exists."""
    if not (directory.is_dir() and paths.is_private_directory(str(directory))):
        check_state_directory(directory)
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not paths.is_private_directory(str(directory)):
        if directory.lstat().st_uid != os.getuid():
            raise _create_foreign_directory_error(directory)
        directory.chmod(0o700)
    return directory


@contextmanager
def attribute_errors_to(path: Path) -> Iterator[None]:
    """Name `path` in any OSError of the block: a failed `write` names no file, and a temporary file's name misleads."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error


def write_atomically(path: Path, data: bytes, mode: int = 0o600, *, durable: bool = False) -> None:
    """With `durable`, the data also survives a power failure, at the cost of an `fsync`."""
    ownership.make_directories(path.parent, 0o777 if mode & 0o044 else 0o700)
    temporary_path = path.with_name(f".draft-{os.getpid()}-{threading.get_ident()}")
    with attribute_errors_to(path):
        try:
            with open(temporary_path, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                file.write(data)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            ownership.inherit_owner(temporary_path)
            temporary_path.replace(path)
        finally:
            temporary_path.unlink(missing_ok=True)


def save_struct(path: Path, value: VersionedStruct) -> None:
    write_atomically(path, msgspec.json.encode(value))


def load_struct[S: VersionedStruct](path: Path, struct_type: type[S]) -> S | None:
    """None for a missing or corrupt file: use this only for state that can be recomputed."""
    try:
        data = path.read_bytes()
        field_names = struct_type.__struct_fields__
        supported_version = struct_type.__struct_defaults__[field_names.index("version") - len(field_names)]
        if msgspec.json.decode(data, type=VersionedStruct).version > supported_version:
            raise MachineError("state-too-new", f"{path} was written by a newer devkit", "upgrade devkit")
        return msgspec.json.decode(data, type=struct_type)
    except FileNotFoundError, NotADirectoryError, msgspec.DecodeError, UnicodeDecodeError:
        return None


@contextmanager
def lock_file(path: Path, timeout: float, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """The kernel releases the lock when its holder dies, so it cannot go stale. `on_wait` is called after 1 s."""
    check_state_directory(path.parent)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    cancellation = get_cancellation_token()
    with open(path, "ab", buffering=0) as file:
        start_time, has_called_on_wait = time.monotonic(), False
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                elapsed_seconds = time.monotonic() - start_time
            if elapsed_seconds > timeout:
                holder_pid = path.read_text(errors="replace")[:20]
                raise MachineError(
                    "lock-held",
                    f"another devkit command (pid {holder_pid}) has held {path} for over {timeout:g} s",
                    f"wait for it, or end it with `kill {holder_pid}`",
                )
            if elapsed_seconds > 1 and not has_called_on_wait:
                has_called_on_wait = True
                on_wait()
            cancellation.sleep(min(0.002 + elapsed_seconds / 20, 0.05))
        with suppress(OSError):  # the pid is only for a message, and `stop` must work on a full disk
            file.truncate(0)
            file.write(b"%d" % os.getpid())
        yield
