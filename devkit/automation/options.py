"""The `Option` type, and the options that several commands or the session manager read.

An option of a single command is defined in that command's file. Every CLI start imports this module.
"""

from collections.abc import Callable

import msgspec

lazy from devkit.automation import targets, value_parsers
lazy from devkit.automation.tokenizer import build_step_error
lazy from devkit.browser import options as browser_options
lazy from devkit.verdicts.verdict import ALLOWABLE_KINDS

NO_EFFECT = "no-effect"


class Option[T](msgspec.Struct, frozen=True):
    flag: str
    metavar: str  # empty for an option that takes no value
    summary: str
    parse: Callable[[str], T]  # raises a UsageError for an invalid value
    keyword: str = ""  # its keyword in `BrowserSession` methods, if that differs from `flag`

    def __str__(self) -> str:
        return f"{self.flag} {self.metavar}".rstrip()


def define_flag(flag: str, summary: str, keyword: str = "") -> Option[str]:
    """An option that takes no value. Test it with `Step.has_option`."""
    return Option(flag, "", summary, str, keyword)


def _parse_session(text: str) -> str:
    return value_parsers.parse_session_name(text)


def _parse_user(text: str) -> str:
    if not text.strip():
        raise build_step_error("--as was given an empty email address", "name a user, or leave --as out")
    return text.strip()


def _parse_timeout(text: str) -> float:
    return value_parsers.parse_duration(text)


def _parse_allowed_kinds(text: str) -> list[str]:
    choices = [*map(str, ALLOWABLE_KINDS), NO_EFFECT]
    return [value_parsers.parse_choice(kind, choices, "a problem to allow") for kind in text.split(",")]


def _parse_scope(text: str) -> targets.Target:
    return targets.parse_target([text])


def _parse_position(text: str) -> int:
    position = value_parsers.parse_integer({"first": "1", "last": "-1"}.get(text, text), "a position", -(10**9))
    if not position:
        raise build_step_error("--nth counts from 1", "use --nth 1 for the first match, --nth -1 for the last")
    return position


def _parse_viewport(text: str) -> browser_options.Viewport | None:
    return browser_options.parse_viewport(text) if text else None


def _parse_scheme(text: str) -> str:
    return value_parsers.parse_choice(text, browser_options.SCHEMES, "a scheme")


def _parse_image_name(text: str) -> str:
    return browser_options.parse_artifact_name(text)


SESSION = Option("--session", "NAME", "a separate browser with its own cookies and tabs", _parse_session)
USER = Option("--as", "EMAIL", "sign in as this user", _parse_user, keyword="user")
TIMEOUT = Option("--timeout", "SECONDS", "how long to wait for the target, and for the page to settle", _parse_timeout)
ALLOW = Option("--allow", "KIND,…", "problems that are expected here, such as http or login", _parse_allowed_kinds)
COMMON_OPTIONS = (SESSION, USER, TIMEOUT, ALLOW)

WITHIN = Option(
    "--in", "TARGET", "look inside this element, or in the row or card that has this text", _parse_scope, "within"
)
NTH = Option("--nth", "N", "take the Nth match, from 1; -1 is the last", _parse_position)
TARGET_OPTIONS = (WITHIN, NTH)

DISMISS = define_flag("--dismiss", "answer a confirm() or prompt() with Cancel, and not OK")
ANSWER = Option("--answer", "TEXT", "answer a prompt() with this", str)
DIALOG_OPTIONS = (DISMISS, ANSWER)

VIEWPORT = Option("--viewport", "SIZE", "a name such as mobile, or WIDTHxHEIGHT", _parse_viewport)
SCHEME = Option("--scheme", "light|dark", "the colour scheme", _parse_scheme)
SERVICE = Option("--service", "NAME", "a path on another service", str)
SECRET = define_flag("--secret", "keep the text out of all output, as for a password field")
UNTRUNCATED = define_flag("--all", "print all of the output, however long", keyword="everything")
IMAGE_NAME = Option("--name", "NAME", "the file's name in the artifacts directory", _parse_image_name)
