"""Reads the level that a log line states, in the formats of common loggers."""

import re
from typing import Any

import msgspec

_ERROR_LEVELS = frozenset(
    re.findall(r"\w+", "error err fail fatal ftl panic dpanic pnc crit critical alert emerg emergency severe")
)
_OTHER_LEVELS = frozenset(
    re.findall(r"\w+", "trace trc trce debug dbg dbug verbose http info inf information notice log warn warning wrn")
)
# Names come first: Monolog and Python loggers give both a name and a number.
_LEVEL_KEYS = (
    "level_name",
    "levelname",
    "severity",
    "log.level",
    "loglevel",
    "@l",
    "@level",
    "lvl",
    "level",
    "levelno",
)
_MAX_PREFIX_LENGTH = 100  # for a time, a process name or a task runner's label
_LOGFMT_LEVEL = re.compile(r'"[^"]*"|(?<!\S)(?:level|lvl|severity|at)="?(\w+)')
_TEXT_LEVEL = re.compile(
    r"(?<![\w/.=\"'-])(ERROR|ERR|FATAL|FTL|PANIC|PNC|CRIT|CRITICAL|SEVERE|TRACE|TRC|DEBUG|DBG|INFO|INF|NOTICE|WARN"
    r"|WARNING|WRN)(?![\w/.=-])"
    r"|\[(?i:(error|fatal|crit|alert|emerg|debug|info|notice|warn|warning)) *\]"
    r"|(?:^|(?<=[\d\]] ))(fail|crit|warn|info|dbug|trce): "
)
_GIN_STATUS = re.compile(r"\[GIN\] [^|]{0,40}\| (\d)\d\d \|")
_EMPTY_ERROR_FIELD = re.compile(
    r"""\b(?:err|error|exception|failed)s?["']?(?:: ?|=)"""
    r"""(?:(?:null|nil|none|undefined|false|0)(?![\w.]| [a-z]+\b(?!=))|<nil>|""|''|\[\]|\{\})""",
    re.I,
)


def read_structured_level(text: str) -> bool | None:
    """Whether the JSON, logfmt or Gin line `text` has an error level. None if it states no level."""
    start = text.find('{"', 0, _MAX_PREFIX_LENGTH)
    is_record = start != -1 and "error" not in text[:start].lower()  # and not the data of an error message
    if is_record and (is_error := _read_json_level(text[start:])) is not None:
        return is_error
    if "=" in text:
        level = next((match[1] for match in _LOGFMT_LEVEL.finditer(text) if match[1]), "")
        if (is_error := _is_error_name(level)) is not None:
            return is_error
    status = _GIN_STATUS.search(text, 0, 2 * _MAX_PREFIX_LENGTH) if "[GIN]" in text else None
    return status[1] == "5" if status else None


def find_text_level(text: str) -> tuple[bool, int] | None:
    """Whether the first level name near the start of `text` is an error level, and that name's index."""
    match = _TEXT_LEVEL.search(text, 0, _MAX_PREFIX_LENGTH)
    return (match[match.lastindex or 0].lower() in _ERROR_LEVELS, match.start()) if match else None


def remove_empty_error_fields(text: str) -> str:
    """`text` without fields such as `"error":null` and `errors=0`."""
    return _EMPTY_ERROR_FIELD.sub("", text)


def _read_json_level(text: str) -> bool | None:
    try:
        fields: dict[str, Any] = {key.lower(): value for key, value in msgspec.json.decode(text).items()}
    except msgspec.DecodeError, UnicodeError, RecursionError:
        # The log cuts a long line, and loggers write the level near the start.
        level = re.search(r'"level": ?"?(\w{1,12})', text[: 2 * _MAX_PREFIX_LENGTH])
        fields = {"level": level[1]} if level else {}
    for key in _LEVEL_KEYS:
        if key in fields:
            value = str(fields[key])
            if re.fullmatch(r"[0-9]{1,3}", value):
                return _is_error_number(int(value), key, is_gelf="short_message" in fields)
            if (is_error := _is_error_name(value)) is not None:
                return is_error
    return None


def _is_error_name(level: str) -> bool | None:
    level = level.lower()
    return level in _ERROR_LEVELS if level in _ERROR_LEVELS or level in _OTHER_LEVELS else None


def _is_error_number(level: int, key: str, *, is_gelf: bool) -> bool | None:
    if level >= 100:  # Monolog
        return level >= 400
    if level >= 10:  # 40 is an error to Python, and a warning to pino and bunyan
        return level >= (40 if key == "levelno" else 50)
    return level <= 3 if is_gelf or key == "severity" else None  # syslog
