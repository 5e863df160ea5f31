"""Reads a log from a cursor, across rotation."""

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path

import msgspec

from devkit.core.log.writer import MAX_BYTES, MAX_LINE_LENGTH
lazy from devkit.core.log import levels

_LINE = re.compile(r"^(\S+) \[([^\]\n]+)\] ?(.*)$", re.M)
_RAW_LINE = re.compile(rb"\S+(Z \[[^\]\n]+\] )(.*)")
_HEAD_BYTES = 64
_SERVER_ERROR_STATUS = re.compile(r"(?:\"|\b(?:GET|POST|PUT|PATCH|DELETE) \S+) 5\d\d\b", re.I)
_ERROR = re.compile(
    r"(?<![\w/.-])(?:errors?|exception|fatal|panic|critical|uncaught|unhandled|failed|traceback)\b(?![/.-]\w)"
    rf"|\b[A-Z]\w*(?-i:Error|Exception)\b|\bERR!|⨯|✘|{_SERVER_ERROR_STATUS.pattern}",
    re.I,
)
# In lower case, each line that reports an error has one of these, and they are ten times faster to search for.
_ERROR_PREFILTERS = (
    rb'err(?!(?:or)?s?":\x20?(?:null|0[,}])) c(?:ept|eback|rit) f(?:atal|ail|tl) p(?:anic|nc) un(?:caught|handled) '
    rb'\xe2(?:\xa8\xaf|\x9c\x98) \x205\d\d\b merg lert ve(?:re|(?:rity|l|lno)":\x20?"?(?:[4-9]\d|[0-3]\b))'
).split()
_ANY_ERROR_PREFILTER = re.compile(b"|".join(_ERROR_PREFILTERS))
_NO_ERROR = re.compile(r"\b(?:0|no|without) (?:errors?|failed)\b", re.I)
_STACK_CONTINUATION = re.compile(r"\s|at |Caused by|During handling|The above exception")


class Line(msgspec.Struct, gc=False):
    time: str
    tag: str
    text: str

    def __str__(self) -> str:
        return f"{self.time} [{self.tag}] {self.text}"


class Cursor(msgspec.Struct, frozen=True):
    """A position in the log. `head`, the first bytes of the file, identifies it: inodes get reused."""

    head: str = ""
    offset: int = 0


def get_end_cursor(path: Path) -> Cursor:
    """The position at which the next line will be written."""
    try:
        with path.open("rb") as file:
            return Cursor(file.read(_HEAD_BYTES).hex(), os.fstat(file.fileno()).st_size)
    except FileNotFoundError:
        return Cursor()


def read_text(path: Path, after: Cursor | None = None, max_bytes: int = 2 * MAX_BYTES) -> tuple[str, Cursor]:
    """The last whole lines written since `after` (or since the log began), and the cursor after them."""
    data, cursor = _read_bytes(path, after, max_bytes)
    return data.decode(errors="replace"), cursor


def _read_bytes(path: Path, after: Cursor | None, max_bytes: int) -> tuple[bytes, Cursor]:
    parts: list[bytes] = []
    cursor = None
    for file_path in (path, path.with_name(path.name + ".1")):
        try:
            with file_path.open("rb") as file:
                head = file.read(_HEAD_BYTES).hex()
                if cursor and head == cursor.head:
                    continue  # rotated between the two reads
                start = after.offset if after and after.head and head.startswith(after.head) else 0
                size = os.fstat(file.fileno()).st_size
                if size - start > max_bytes:
                    file.seek(size - max_bytes)
                    start = file.tell() + len(file.readline())
                file.seek(start)
                data = file.read()
        except FileNotFoundError:
            continue
        data = data[: data.rfind(b"\n") + 1]
        parts.insert(0, data)
        max_bytes = max(0, max_bytes - len(data))
        cursor = cursor or Cursor(head, start + len(data))
        if start:
            break
    return b"".join(parts), cursor or Cursor()


def parse_lines(text: str) -> list[Line]:
    return [Line(*fields) for fields in _LINE.findall(text)]


def read_lines(path: Path, after: Cursor | None = None, max_bytes: int = 2_000_000) -> tuple[list[Line], Cursor]:
    text, cursor = read_text(path, after, max_bytes)
    return parse_lines(text), cursor


def read_last_lines(
    path: Path, after: Cursor | None, count: int, tags: Collection[str] = (), only_errors: bool = False, since: str = ""
) -> tuple[list[Line], Cursor]:
    """The last `count` lines that match. Reads increasingly long tails of the log until it has enough."""
    for max_bytes in (100_000, 2_000_000, 2 * MAX_BYTES):
        data, cursor = _read_bytes(path, after, max_bytes)
        is_exhausted = len(data) < max_bytes - 4 * MAX_LINE_LENGTH or data[: len(since)] < since.encode()
        tag_markers = [f" [{tag}] ".encode(errors="replace") for tag in tags]
        if tag_markers and not any(marker in data for marker in tag_markers):
            data = b""
        elif only_errors:
            data = _join_lines(data, _add_stack_offsets(data, _find_line_offsets(data.lower(), _ERROR_PREFILTERS)))
        elif tag_markers:
            data = _join_lines(data, _find_line_offsets(data, map(re.escape, tag_markers)))
        lines = [line for line in parse_lines(data.decode(errors="replace")) if not tags or line.tag in tags]
        lines = [line for line in (filter_errors(lines) if only_errors else lines) if line.time >= since]
        if is_exhausted or len(lines) >= count:
            break
    return lines[-count:], cursor


def _find_line_offsets(data: bytes, patterns: Iterable[bytes]) -> set[int]:
    """The offsets of the lines that match any of `patterns`. This is many times faster than parsing each line."""
    return {
        data.rfind(b"\n", 0, match.start()) + 1 for pattern in patterns for match in re.finditer(pattern + rb".*", data)
    }


def _add_stack_offsets(data: bytes, offsets: set[int]) -> set[int]:
    """`offsets`, plus those of the following lines with the same tag, up to the first that is not part of a stack."""
    all_offsets = set(offsets)
    for error_line in filter(None, (_RAW_LINE.match(data, start) for start in offsets)):
        search_offset = error_line.end()
        while (tag_offset := data.find(error_line[1], search_offset)) != -1:
            start, search_offset = data.rfind(b"\n", 0, tag_offset) + 1, data.index(b"\n", tag_offset)
            if (line := _RAW_LINE.match(data, start)) and line[1] == error_line[1]:
                all_offsets.add(start)
                if start in offsets or not _STACK_CONTINUATION.match(line[2].decode(errors="replace")):
                    break
    return all_offsets


def _join_lines(data: bytes, offsets: Iterable[int]) -> bytes:
    return b"".join(data[start : data.index(b"\n", start) + 1] for start in sorted(offsets))


def filter_errors(lines: Iterable[Line]) -> list[Line]:
    """The lines that report an error, each with the stack that follows it under the same tag."""
    error_lines = []
    state_by_tag: dict[str, str] = {}
    for line in lines:
        state = state_by_tag.pop(line.tag, None)
        if state and _STACK_CONTINUATION.match(line.text):
            state_by_tag[line.tag] = state
        elif _reports_error(line):
            state_by_tag[line.tag] = "traceback" if line.text.startswith("Traceback") else "error"
        elif state != "traceback":  # Python names the exception last, and may call it anything
            continue
        error_lines.append(line)
    return error_lines


def _reports_error(line: Line) -> bool:
    if line.tag == "browser":  # these lines state their level
        return line.text.startswith("error: ")
    text = line.text
    if not _ANY_ERROR_PREFILTER.search(text.encode(errors="replace").lower()):
        return False
    if (is_error := levels.read_structured_level(text)) is not None:
        return is_error
    if level := levels.find_text_level(text):
        is_error, index = level
        if is_error or not _ERROR.search(text, 0, index):  # in `Error: bad DEBUG value`, DEBUG is no level
            return is_error or bool(_SERVER_ERROR_STATUS.search(text))  # access logs give a 500 the level INFO
    return bool(_ERROR.search(_NO_ERROR.sub("", levels.remove_empty_error_fields(text))))


def format_excerpt(lines: list[Line], max_lines: int = 20) -> str:
    """The last lines, indented, for an error message."""
    texts = [line.text[:300] for line in lines[-max_lines:]]
    return "\n".join(f"  {text}" for text in (["…"] if len(lines) > max_lines else []) + texts)
