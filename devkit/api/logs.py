"""Read the checkout's log."""

import re
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from devkit.core import storage
from devkit.core.context import OptionalPath, flatten_names
from devkit.core.errors import UsageError, find_closest_match
from devkit.core.log import reader, writer
from devkit.core.log.reader import Cursor, Line
from devkit.core.result import Result
from devkit.project import Checkout, Project
from devkit.project.config import RESERVED_NAMES
from devkit.services.run import Run

__all__ = ["Line", "LogsResult", "follow_logs", "logs"]

_SECONDS_PER_UNIT = {"": 1, "ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400}


class LogsResult(Result):
    log: str
    lines: list[Line]
    more: bool  # earlier lines match too
    cursor: Cursor

    def text(self) -> str:
        notice = ["(earlier lines are left out; `devkit logs --lines N` shows more)"] if self.more else []
        return "\n".join(notice + [str(line) for line in self.lines])


class _ReadCursors(storage.VersionedStruct):
    cursors: dict[str, Cursor]  # by filter, so that reading one tag does not advance the others' cursors


def logs(
    *,
    tag: str | Sequence[str] = (),
    errors: bool = False,
    since: str | float | None = None,
    new: bool = False,
    lines: int | None = None,
    cwd: OptionalPath = None,
) -> LogsResult:
    """The last `lines` lines that match. `since` is seconds, or like `5m`; `new` is since the last call with `new`."""
    checkout, tags = _resolve_log_and_tags(cwd, tag)
    if lines is not None and lines < 1:
        raise UsageError("bad-usage", "the number of lines must be 1 or more", "devkit logs --lines 200")
    start_timestamp = _parse_since(str(since)) if since else ""
    cursors_path = checkout.state_directory / "seen.json"
    filter_key = " ".join([*sorted(tags), "--errors"] if errors else sorted(tags))
    stored = (storage.load_struct(cursors_path, _ReadCursors) if new else None) or _ReadCursors({})
    after = stored.cursors.get(filter_key) or stored.cursors.get("")
    lines = lines or (2000 if after else 200)
    matching_lines, cursor = reader.read_last_lines(checkout.log_path, after, lines + 1, tags, errors, start_timestamp)
    if new:
        storage.save_struct(cursors_path, _ReadCursors((stored.cursors if filter_key else {}) | {filter_key: cursor}))
    return LogsResult(
        checkout.format_path(checkout.log_path), matching_lines[-lines:], len(matching_lines) > lines, cursor
    )


def follow_logs(
    after: Cursor | None = None, *, tag: str | Sequence[str] = (), errors: bool = False, cwd: OptionalPath = None
) -> Iterator[list[Line]]:
    """Yield the lines logged after the cursor `after` (default: now) as a list, often empty, every 0.1 s, forever."""
    checkout, tags = _resolve_log_and_tags(cwd, tag)
    return _poll_log(checkout.log_path, after or reader.get_end_cursor(checkout.log_path), tags, errors)


def _poll_log(path: Path, cursor: Cursor, tags: list[str], errors: bool) -> Iterator[list[Line]]:
    while True:
        lines, cursor = reader.read_last_lines(path, cursor, 1_000_000, tags, errors)
        yield lines
        time.sleep(0.1)


def _resolve_log_and_tags(cwd: OptionalPath, tag: str | Sequence[str]) -> tuple[Checkout, list[str]]:
    """Loads the config only if necessary, so that the log is readable while the config is invalid."""
    checkout = Checkout.discover(cwd)
    tags = [part.strip("[] ") for each in flatten_names([tag]) for part in each.split(",")]
    if len(tags) == 1 and _is_task(checkout, tags[0]):
        checkout.log_path = checkout.log_path.with_name(f"{tags[0]}.log")
    if not checkout.log_path.exists():
        Project.load(cwd)
    for name in tags:
        _validate_tag(checkout, name, cwd)
    return checkout, tags


def _validate_tag(checkout: Checkout, tag: str, cwd: OptionalPath) -> None:
    """Accepts the name of a run or a service, and any tag that occurs in the log."""
    if tag in RESERVED_NAMES or (checkout.state_directory / "runs" / tag).exists():
        return
    known_tags = [*Project.load(cwd).config.services, *RESERVED_NAMES]
    if tag not in known_tags and not reader.read_last_lines(checkout.log_path, None, 1, [tag])[0]:
        closest_tag = find_closest_match(tag, known_tags)
        message = f"nothing is tagged {tag!r}; the nearest tag is {closest_tag!r}"
        raise UsageError("unknown-tag", message, f"devkit logs --tag {closest_tag}")


def _is_task(checkout: Checkout, name: str) -> bool:
    record = Run(checkout.state_directory, name).record
    return bool(record and record.role == "task")


def _parse_since(since: str) -> str:
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) *([a-z]*)", since.strip().lower())
    if not match or match[2] not in _SECONDS_PER_UNIT:
        raise UsageError("bad-usage", f"{since!r} is not a length of time", "use one like 30s, 5m or 2h")
    return writer.format_timestamp(max(0, time.time() - float(match[1]) * _SECONDS_PER_UNIT[match[2]]))
