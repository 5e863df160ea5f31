"""Parsers for the scalar values in a step: integers, durations, choices and session names."""

import re
from collections.abc import Sequence

from devkit.automation.tokenizer import build_step_error
from devkit.core.errors import find_closest_match

MAX_DURATION_SECONDS = 600
DURATION = re.compile(r"(?P<number>\d+(?:\.\d*)?|\.\d+)\s*(?P<unit>ms|s|m|sec(?:ond)?s?|)", re.I)
_SECONDS_PER_UNIT = {"ms": 0.001, "m": 60}
_SESSION_NAME = re.compile(r"\w[\w.@+-]{0,63}")


def parse_integer(text: str, description: str, minimum: int) -> int:
    """`description` names the value in the error message, as in "a distance"."""
    if not re.fullmatch(r"-?[0-9]{1,9}", text) or int(text) < minimum:
        raise build_step_error(f"{text[:40]!r} is not {description}", f"give a whole number, from {max(minimum, 0)}")
    return int(text)


def parse_duration(text: str) -> float:
    """Convert `2s`, `500ms`, `1m` or a bare number to seconds."""
    match = DURATION.fullmatch(text)
    seconds = float(match["number"]) * _SECONDS_PER_UNIT.get(match["unit"].lower(), 1) if match else 0
    if not 0 < seconds <= MAX_DURATION_SECONDS:
        message = f"{text[:40]!r} is not a time of up to {MAX_DURATION_SECONDS} s"
        raise build_step_error(message, "write it as 2s or 500ms")
    return seconds


def parse_choice(text: str, choices: Sequence[str], description: str) -> str:
    if (choice := text.strip().lower()) not in choices:
        message = f"{text[:40]!r} is not {description}; the nearest is {find_closest_match(text, choices)!r}"
        raise build_step_error(message, f"use one of: {', '.join(choices)}")
    return choice


def parse_session_name(name: str) -> str:
    if not _SESSION_NAME.fullmatch(name):
        raise build_step_error(f"{name[:80]!r} cannot name a session", "use up to 64 letters, digits, dots and dashes")
    return name
