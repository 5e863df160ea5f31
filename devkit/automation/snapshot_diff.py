"""Summaries of a snapshot: its diff, its first lines, or the lines that contain a text. All run in linear time."""

import re
from collections import Counter

_REF = re.compile(r" @e\d+")
_CONTROL = re.compile(r' *([a-z]+ "[^"]*")(?: [\[=][^|]*)? (@e\d+)')
_NEW_REFS_NOTE = "(unchanged controls have new refs)"
_MAX_LINE_LENGTH = 240
_MAX_ADDED_LINES = 14
_MAX_REMOVED_LINES = 6


def diff_snapshots(before: list[str], after: list[str], is_same_page: bool = True) -> list[str]:
    """List the removed and added lines. Unless `is_same_page`, only the added lines are listed."""
    if before == after:
        return []
    old, new = ([_REF.sub("", line).strip() for line in lines] for lines in (before, after))
    added = _list_extra_lines(after, new, before, old)
    missing = _list_extra_lines(before, old, after, new)
    # A control whose state or value changed needs one line, not two.
    updated_controls = set(map(_parse_control, added)) - {None}
    removed = [_REF.sub("", line) for line in missing if is_same_page and _parse_control(line) not in updated_controls]
    lines = _format_lines("-", removed, _MAX_REMOVED_LINES) + _format_lines("+", added, _MAX_ADDED_LINES)
    if not lines and old != new and is_same_page:
        start = next(
            index for index, (old_line, new_line) in enumerate(zip(old, new, strict=True)) if old_line != new_line
        )
        lines = ["the order changed; from the first line that moved:", *_format_lines(" ", after[start : start + 3], 3)]
    if _collect_refs(before) - _collect_refs(after) - _collect_refs(missing):
        lines.append(_NEW_REFS_NOTE)
    return lines


def strip_refs(lines: list[str]) -> list[str]:
    """Remove the refs from the diff `lines`, for a report."""
    return [_REF.sub("", line) for line in lines if line != _NEW_REFS_NOTE]


def _collect_refs(lines: list[str]) -> set[str]:
    return set(_REF.findall("\n".join(lines)))


def _parse_control(line: str) -> tuple[str, ...] | None:
    result = _CONTROL.fullmatch(line)
    return result.groups() if result else None


def _list_extra_lines(lines: list[str], keys: list[str], other_lines: list[str], other_keys: list[str]) -> list[str]:
    """The `lines` whose key is rarer in `other_keys`. Among equal lines, those that kept their refs are unchanged."""
    extra = Counter(keys) - Counter(other_keys)
    unchanged = Counter(other_lines)
    result = []
    for line, key in zip(lines, keys, strict=True):
        if unchanged[line] > 0:
            unchanged[line] -= 1
        elif extra[key] > 0:
            extra[key] -= 1
            result.append(line)
    return result


def _format_lines(sign: str, lines: list[str], limit: int) -> list[str]:
    line_count = len(lines) if len(lines) == limit + 1 else limit  # a summary of one line would save nothing
    formatted = [f"{sign} {_truncate_line(line.strip())}" for line in lines[:line_count]]
    if len(lines) > len(formatted):
        formatted.append(f"{sign} … {len(lines) - limit:,} more lines")
    return formatted


def get_first_lines(lines: list[str], limit: int = 25) -> list[str]:
    first_lines = [_truncate_line(line) for line in lines[:limit]]
    if len(lines) > limit:
        first_lines.append(f"… {len(lines) - limit:,} more lines: devkit browser snapshot")
    return first_lines


def filter_lines(lines: list[str], text: str) -> list[str]:
    expected = text.casefold()
    return [line.strip() for line in lines if expected in line.casefold()]


def truncate_middle(text: str, limit: int, advice: str) -> str:
    """Keep about `limit` characters from the start and the end of `text`, with `advice` between them."""
    if len(text) <= limit:
        return text
    head, tail = text[: limit * 9 // 10], text[-limit // 10 :]
    head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
    return f"{head}\n… {len(text) - len(head) - len(tail):,} characters left out; {advice}\n{tail}"


def _truncate_line(line: str) -> str:
    return line if len(line) <= _MAX_LINE_LENGTH else f"{line[: _MAX_LINE_LENGTH - 61]}…{line[-60:]}"
