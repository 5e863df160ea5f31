"""Reads env files in the dialect of each kind of loader, and appends to them."""

import io
import os
import re
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

lazy from dotenv.parser import parse_stream
lazy from dotenv.variables import parse_variables

from devkit.core import text_file
from devkit.core.errors import UsageError
from devkit.frameworks.descriptor import Dialect

LOCAL_FILE = ".env.local"
MAX_VALUE_LENGTH = 120_000  # Linux refuses to start a program with a variable over 128 KiB
MAX_TOTAL_LENGTH = 4_000_000  # references can multiply the size of a small file

_ASSIGNMENT = re.compile(r"[^\S\n]*+(?:export[^\S\n]++(?!=))?(?:([\w.-]++):(?=\s)|'?([^=#\s']++)'?[^\S\n]*+=)")
_NO_ASSIGNMENT = re.compile(r"\s*+(?:export\s++)?[^=#\s]*+\s*+(?:#.*)?")
_QUOTED = re.compile(
    r"""[^\S\n]*+(?P<raw>(?P<quote>["'`])(?P<body>(?:\\[\s\S]|(?!(?P=quote))[^\\])*+)(?P=quote))[^\S\n]*+(?:#.*)?$""",
    re.MULTILINE,
)
_WITH_INNER_QUOTES = re.compile(r"""\s*+(?P<raw>(?P<quote>["'`])(?P<body>.*?)(?P=quote))\s*+(?:#.*)?$""")
_PORTABLE_VALUE = re.compile(r"""\s*+(?:"[^"$\\]*+"|'[^'$\\]*+'|[^"'`$\\#]*+)\s*+""")
_ESCAPED_CHARACTERS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_EXPANSION_TOKEN = re.compile(r"\\\$|\$\{(?P<braced>[\w.]++)(?P<operator>:?[-+]|\})|\$(?P<bare>[A-Za-z_]\w*+)|\}", re.A)
_TEMPLATE_SUFFIXES = (".example", ".sample", ".template", ".dist")


class Entry(NamedTuple):
    key: str
    value: str
    expands: bool
    file: str
    dialect: Dialect = Dialect.DEVKIT
    raw_value: str = ""  # as written, with its quotes
    is_portable: bool = False  # every loader reads the same value; not set in the `PYTHON` dialect


def list_files(directory: Path) -> list[Path]:
    """Return the env files in `directory`, for every mode, without templates such as `.env.example`."""
    try:
        names = os.listdir(directory)
    except OSError:
        return []
    names = [name for name in names if name in (".env", ".flaskenv") or name.startswith(".env.")]
    return [directory / name for name in sorted(names) if not name.endswith(_TEMPLATE_SUFFIXES)]


def read_entries(path: Path, *, strict: bool = True, dialect: Dialect = Dialect.DEVKIT) -> tuple[Entry, ...]:
    """Parse `path`. Without `strict`, for a file that the app loads itself, skip whatever cannot be read."""
    try:
        content = text_file.read_text(path, errors="strict" if strict else "replace")
    except UsageError, PermissionError:
        if strict:
            raise
        return ()
    return _parse_entries(content, path, strict, dialect) if content else ()


def read_candidates(paths: Iterable[Path], env: Mapping[str, str]) -> dict[str, set[str]]:
    """Return every value that a loader could read for each key in `paths`, including values that are overridden.

    References resolve against `env` and the other files. Unreadable files and lines are skipped.
    """
    files = [path for path in paths if read_entries(path, strict=False)]
    candidates: dict[str, set[str]] = {}
    for dialect in Dialect:
        entries = [entry for path in files for entry in read_entries(path, strict=False, dialect=dialect)]
        scopes: list[tuple[Mapping[str, str], Mapping[str, str]]] = [(env, {})]
        if any(entry.expands for entry in entries):
            scopes.append((resolve_entries(entries, {}, strict=False), env))
        for defaults, overrides in scopes:
            for key, value in _resolve_each(entries, defaults, overrides, strict=False):
                candidates.setdefault(key, set()).add(value)
    return candidates


@lru_cache(maxsize=256)
def _parse_entries(content: str, path: Path, strict: bool, dialect: Dialect) -> tuple[Entry, ...]:
    if dialect is Dialect.PYTHON:
        bindings = parse_stream(io.StringIO(content))
        return tuple(
            Entry(key, value, "${" in value, path.name, dialect)
            for key, value, _, _ in bindings
            if key and "=" not in key and value is not None
        )
    entries, offset = [], 0
    while offset < len(content):
        entry, end = _parse_entry(content, offset, path.name, dialect)
        if entry:
            entries.append(entry)
        elif strict and not _NO_ASSIGNMENT.fullmatch(content, offset, end):
            line_number = content.count("\n", 0, offset) + 1
            raise UsageError(
                "bad-env-file",
                f"{path}, line {line_number}: not KEY=value, or a quote is left open",
                f"correct line {line_number} of {path.name}",
            )
        offset = end + 1
    return tuple(entries)


def _parse_entry(content: str, offset: int, file: str, dialect: Dialect) -> tuple[Entry | None, int]:
    """Parse the assignment that starts at `offset`, if there is one. Also return the offset of its last line's end."""
    if (end := content.find("\n", offset)) < 0:
        end = len(content)
    if not (assignment := _ASSIGNMENT.match(content, offset)):
        return None, end
    rest, quote = content[assignment.end() : end], ""
    if quoted := _QUOTED.match(content, assignment.end()):
        end = quoted.end()
    if quoted := quoted or _WITH_INNER_QUOTES.match(rest):
        raw_value, quote = quoted["raw"], quoted["quote"]
        value = _decode_escapes(quoted["body"], quote, dialect)
    elif dialect is Dialect.DEVKIT and rest.lstrip().startswith(("'", '"')):
        return None, end
    else:
        comment = {Dialect.DEVKIT: r"\s#", Dialect.LITERAL: r"\Z"}.get(dialect, "#")
        raw_value = value = re.split(comment, rest, maxsplit=1)[0].strip()
    expands = "$" in value and (dialect is Dialect.NODE_EXPAND or (dialect is Dialect.DEVKIT and quote != "'"))
    is_portable = bool(assignment[2] and _PORTABLE_VALUE.fullmatch(rest))
    return Entry(assignment[1] or assignment[2], value, expands, file, dialect, raw_value, is_portable), end


def _decode_escapes(body: str, quote: str, dialect: Dialect) -> str:
    if dialect is Dialect.DEVKIT:
        escapable = {'"': "\\'\"abfnrtv", "'": "\\'"}.get(quote)
    else:
        escapable = "nr" if quote == '"' else None
    if not escapable:
        return body
    return re.sub(rf"\\([{re.escape(escapable)}])", lambda match: _ESCAPED_CHARACTERS.get(match[1], match[1]), body)


def resolve_entries(
    entries: Iterable[Entry], defaults: Mapping[str, str], overrides: Mapping[str, str] = {}, *, strict: bool = True
) -> dict[str, str]:
    """Later entries win. `${X}` looks in `overrides`, then in the entries before it, then in `defaults`.

    A value over `MAX_VALUE_LENGTH` is an error, or is omitted without `strict`.
    """
    return dict(_resolve_each(list(entries), defaults, overrides, strict))


def _resolve_each(
    entries: list[Entry], defaults: Mapping[str, str], overrides: Mapping[str, str], strict: bool
) -> Iterator[tuple[str, str]]:
    values: dict[str, str] = {}
    scope = ChainMap(dict(overrides), values, dict(defaults))
    # dotenv-expand runs after parsing, so a reference sees the last definition, even on a later line.
    last_entries = {entry.key: entry for entry in entries}
    constants = {key: entry.value for key, entry in last_entries.items() if not entry.expands}
    merged_scope = ChainMap(scope.maps[0], constants, *scope.maps[1:])
    total_length = 0
    for entry in entries:
        if not entry.expands:
            parts = [entry.value]
        elif entry.dialect is Dialect.PYTHON:
            parts = [atom.resolve(scope) for atom in parse_variables(entry.value)]
        else:
            parts = _expand_references(entry, merged_scope if entry.dialect is Dialect.NODE_EXPAND else scope)
        length = sum(map(len, parts))
        if length <= MAX_VALUE_LENGTH and (not entry.expands or total_length + length <= MAX_TOTAL_LENGTH):
            total_length += length
            values[entry.key] = "".join(parts)
            yield entry.key, values[entry.key]
        elif strict:
            subject, limit = (
                (entry.key, MAX_VALUE_LENGTH) if length > MAX_VALUE_LENGTH else ("the expanded file", MAX_TOTAL_LENGTH)
            )
            raise UsageError(
                "bad-env-file",
                f"{entry.file}: {subject} is longer than {limit:,} characters",
                "put the value in a file of its own and pass its path",
            )


def _expand_references(entry: Entry, scope: Mapping[str, str]) -> list[str]:
    """Return the parts of `entry.value` with `$X`, `${X}`, `${X:-default}` and `${X:+alternative}` replaced."""
    parts: list[str] = []
    open_references: list[tuple[int, re.Match[str]]] = []  # each with the index of its opening token in `parts`
    is_node, offset = entry.dialect is Dialect.NODE_EXPAND, 0
    for token in _EXPANSION_TOKEN.finditer(entry.value):
        parts.append(entry.value[offset : token.start()])
        offset = token.end()
        if name := token["bare"]:
            # `pa$word` is more likely a password than a reference to an unset variable. Every shell sets `_`.
            parts.append(scope.get(name, "") if is_node or (name in scope and name != "_") else token[0])
        elif token["operator"] == "}":
            parts.append(scope.get(token["braced"], ""))
        elif token["operator"]:
            open_references.append((len(parts), token))
            parts.append(token[0])
        elif token[0] == "}" and open_references:
            index, opening = open_references.pop()
            value, operator = scope.get(opening["braced"]), opening["operator"]
            is_set = bool(value) if is_node or ":" in operator else value is not None
            if is_set == operator.endswith("+"):
                parts[index] = ""
            else:
                parts[index:] = [value or ""]
        else:
            parts.append(token[0][-1])
    return [*parts, entry.value[offset:]]


def append_raw_values(path: Path, raw_values: Mapping[str, str]) -> None:
    """Append all of `raw_values` or none, creating `path` with mode 0600. Existing bytes are never rewritten."""
    with open(path, "a+b", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.seek(0)
        before = file.readall()
        newline = "\r\n" if b"\r\n" in before else "\n"
        separator = newline if raw_values and before and not before.endswith(b"\n") else ""
        lines = "".join(f"{key}={value}{newline}" for key, value in raw_values.items())
        pending = (separator + lines).encode(errors="surrogateescape")
        try:
            while pending:  # on a full disk, the first write is short and only the next one fails
                pending = pending[file.write(pending) :]
                os.fsync(file.fileno())
        except BaseException as error:
            with suppress(OSError):
                file.truncate(len(before))
            if isinstance(error, OSError):
                error.filename = str(path)
            raise


def quote_value(value: str) -> str:
    """The raw form of `value`, which `read_entries` parses back to `value`."""
    if re.fullmatch(r"[\w./:@+,=-]*", value):
        return value
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
