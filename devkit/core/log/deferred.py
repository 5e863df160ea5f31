"""Holds log output in memory while the log is missing, until it is clear that the checkout is not being deleted.

`git worktree remove` fails if a file appears in a directory that it has emptied. The runner imports this module:
standard library only.
"""

import _thread
import os
import time
lazy import threading
lazy from collections.abc import Callable

_POLL_SECONDS = 0.05
_STABLE_SECONDS = 1.0
_TIMEOUT_SECONDS = 120


class DeferredWriter:
    """`write(path, data, create)` appends to the log. Without `create`, a missing log is a FileNotFoundError."""

    def __init__(self, write: Callable[[str, bytes, bool], None], max_bytes: int) -> None:
        self._write, self._max_bytes = write, max_bytes
        self._lock = _thread.allocate_lock()
        self._pending: dict[str, bytearray] = {}

    def append(self, path: str, data: bytes) -> None:
        with self._lock:
            if path in self._pending:
                if len(self._pending[path]) + len(data) <= self._max_bytes:
                    self._pending[path] += data
                return
            try:
                self._write(path, data, False)
            except FileNotFoundError:
                self._pending[path] = bytearray(data)
                threading.Thread(target=self._flush_later, args=[path]).start()

    def _flush_later(self, path: str) -> None:
        _wait_for_deletion_to_end(path)
        with self._lock:
            try:  # noqa: SIM105 - contextlib would cost memory in every runner
                self._write(path, bytes(self._pending.pop(path)), True)
            except OSError:
                pass  # the checkout is gone, or the disk is full


def _wait_for_deletion_to_end(log_path: str) -> None:
    """Returns early if a command, or a writer that is rotating the log, creates `log_path`."""
    root = os.path.normpath(os.path.join(log_path, "../../.."))
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    first_leaf, changed_at = _find_first_leaf(root), time.monotonic()
    while not os.path.exists(log_path) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        now = time.monotonic()
        if first_leaf != (first_leaf := _find_first_leaf(root)):
            changed_at = time.monotonic()
        elif now - changed_at >= _STABLE_SECONDS:
            return


def _find_first_leaf(path: str) -> str:
    """Follow the first entry of each directory down from `path`.

    A recursive delete goes depth first in directory order, so this is the file that it removes next.
    """
    try:
        while True:
            with os.scandir(path) as entries:
                if not (entry := next(entries, None)):
                    return path
                path = entry.path
                if not entry.is_dir(follow_symlinks=False):
                    return path
    except OSError:
        return path
