"""Appends to a log. The runner imports this module: standard library only.

The file is opened for each batch, so rotating or deleting it needs no coordination with other writers.
"""

import fcntl
import os
import re
import time
lazy from collections.abc import Callable

from devkit.core import ownership
from devkit.core.log.deferred import DeferredWriter

MAX_BYTES = 10_000_000  # for the log, and again for the one older file that is kept
MAX_LINE_LENGTH = 8_000
_LINES_PER_WRITE = 2_000  # so that a burst of short lines cannot outgrow the limit or memory
_ESCAPES = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])"
    r"|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]"
)
_PLAIN_ASCII = b"\t\n" + bytes(range(0x20, 0x7F))
_deferred_writer: DeferredWriter | None = None


def defer_log_creation() -> None:
    """For a process that outlives commands: it must not recreate the log in a checkout that is being deleted."""
    global _deferred_writer
    _deferred_writer = DeferredWriter(_append_bytes, MAX_BYTES)


def strip_control_codes(text: str) -> str:
    """`text` without terminal escape codes or control characters, and with one kind of line break."""
    if text.isascii() and "\x1b" not in text and not text.encode().translate(None, _PLAIN_ASCII):
        return text  # this test is several times faster than the pattern
    text = _ESCAPES.sub("", text)
    return text.replace("\u2028", "\n").replace("\u2029", "\n").replace("\r\n", "\n").replace("\r", "\n")


def format_timestamp(seconds: float) -> str:
    """UTC at a fixed width, so that times compare as text."""
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{int(seconds % 1 * 1000):03d}Z"


def append_lines(path: str | os.PathLike[str], tag: str, text: str, mask: Callable[[str], str]) -> None:
    """Write each line of `text` under `tag`. A full disk loses the lines and never stops the writer."""
    lines = [line for line in mask(strip_control_codes(text)).split("\n") if line.strip()]
    lines = [line.rstrip() if line.endswith("  ") else line for line in lines]  # padding to the terminal's width
    prefix = f"{format_timestamp(time.time())} [{tag}] "
    write = _deferred_writer.append if _deferred_writer else _append_bytes
    try:
        for start in range(0, len(lines), _LINES_PER_WRITE):
            batch = (
                line if len(line) <= MAX_LINE_LENGTH else line[:MAX_LINE_LENGTH] + " [cut]"
                for line in lines[start : start + _LINES_PER_WRITE]
            )
            write(os.fspath(path), (prefix + f"\n{prefix}".join(batch) + "\n").encode(errors="replace"))
    except OSError:
        pass


def _append_bytes(path: str, data: bytes, create: bool = True) -> None:
    for _ in range(10):
        try:
            descriptor = os.open(path, os.O_WRONLY | os.O_APPEND)
        except FileNotFoundError:
            if not create:
                raise
            _create_log(path)
            continue
        try:
            status = os.fstat(descriptor)
            if not status.st_size or status.st_size + len(data) <= MAX_BYTES:
                os.write(descriptor, data)
                return
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.path.samestat(status, os.stat(path)):
                    os.replace(path, path + ".1")
                    create = True
            except BlockingIOError, FileNotFoundError:
                time.sleep(0.002)  # another writer is rotating it
        finally:
            os.close(descriptor)


def _create_log(path: str) -> None:
    """Creates no directory above `.amp/in`: a deleted checkout must stay deleted."""
    for directory in (os.path.dirname(os.path.dirname(path)), os.path.dirname(path)):
        try:
            os.mkdir(directory)
        except FileExistsError:
            continue
        ownership.inherit_owner(directory)
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
    ownership.inherit_owner(path)
