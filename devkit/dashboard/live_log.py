"""Reads the log in chunks, for a page that polls."""

from pathlib import Path

import msgspec

from devkit.core.errors import UsageError
from devkit.core.log import reader

MAX_LINES = 2000
_MAX_TEXT_LENGTH = 1_000_000


class LogEntry(msgspec.Struct):
    time: str
    tag: str
    text: str
    error: bool


class LogChunk(msgspec.Struct):
    lines: list[LogEntry]
    after: str  # the cursor for the next request
    skipped: int


def read_log_chunk(path: Path, after: str) -> LogChunk:
    head, _, offset = after.partition("-")
    if after and not (offset.isascii() and offset.isdigit() and len(offset) < 16):
        raise UsageError("bad-usage", "`after` is not a log cursor", "pass the `after` of the last response")
    if after:
        text, cursor = reader.read_text(path, reader.Cursor(head, int(offset)))
    else:
        text, cursor = reader.read_text(path, max_bytes=_MAX_TEXT_LENGTH)
    tail = text[text.find("\n", len(text) - _MAX_TEXT_LENGTH) + 1 :] if len(text) > _MAX_TEXT_LENGTH else text
    lines = reader.parse_lines(tail)[-MAX_LINES:]
    error_ids = set(map(id, reader.filter_errors(lines)))
    entries = [LogEntry(line.time, line.tag, line.text, id(line) in error_ids) for line in lines]
    return LogChunk(entries, f"{cursor.head}-{cursor.offset}", text.count("\n") - len(lines))
