"""Adds one entry to a JSON file as text, so that its comments, order and spacing stay as the user left them."""

import json
import re
from typing import Any

from devkit.scaffold.change_plan import UnsupportedFileError

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\n]*|/\*.*?\*/)|/\*.*", re.S)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*+[}}\]])")
_TOKEN = re.compile(rf"({_STRING})\s*+:\s*+|{_STRING}|[\[\]{{}}]")


def parse_object(text: str, comments: bool = False) -> dict[str, Any]:
    try:
        value = json.loads(_to_strict_json(text) if comments else text)
    except json.JSONDecodeError as error:
        raise UnsupportedFileError(f"it is not valid JSON (line {error.lineno}: {error.msg})") from None
    except RecursionError, ValueError:
        raise UnsupportedFileError("it is not valid JSON") from None
    if not isinstance(value, dict):
        raise UnsupportedFileError("it is not a JSON object")
    return value


def add_entry(text: str | None, table: str, key: str, value: object, comments: bool) -> str:
    """Return `text` with `key` added to its top-level object `table`. An existing `key` is kept."""
    text = text if text and text.strip() else "{}\n"
    document = parse_object(text, comments)
    if not isinstance(document.get(table, {}), dict):
        raise UnsupportedFileError(f"its {table!r} is not an object")
    if key in document.get(table, {}):
        return text
    strict_text = _to_strict_json(text)
    if table in document:
        return _insert_entry(text, strict_text, _find_value_offset(strict_text, table), 2, {key: value})
    return _insert_entry(text, strict_text, strict_text.index("{"), 1, {table: {key: value}})


def _to_strict_json(text: str) -> str:
    """Replace comments and trailing commas in `text` with spaces, which preserves every offset."""
    for pattern in (_COMMENT, _TRAILING_COMMA):
        text = pattern.sub(lambda match: re.sub(r"[^\n]", " ", match[0]) if match[1] else match[0], text)
    return text


def _find_value_offset(strict_text: str, key: str) -> int:
    depth = start = 0
    for token in _TOKEN.finditer(strict_text):
        depth += (token[0] in "{[") - (token[0] in "}]")
        if depth == 1 and token[1] and json.loads(token[1]) == key:
            start = token.end()  # for a duplicate key, parsers use the last
    return start


def _insert_entry(text: str, strict_text: str, brace_offset: int, depth: int, entry: dict[str, object]) -> str:
    """Insert `entry` first in the object that opens at `brace_offset`, so that no existing line needs a comma."""
    indent = match[1] if (match := re.search(r'^([ \t]+)"', strict_text, re.M)) else "  "
    margin = "\n" + indent * (depth - 1)
    lines = margin + margin.join(json.dumps(entry, indent=indent).splitlines()[1:-1])
    rest = text[brace_offset + 1 :]
    is_empty = strict_text[brace_offset + 1 :].lstrip().startswith("}")
    separator, next_indent = ("", margin) if is_empty else (",", margin + indent)
    gap = "" if rest.startswith(("\n", "\r")) else next_indent
    return text[: brace_offset + 1] + lines + separator + gap + rest
