"""Parses a line, or its words, into a validated `Step`, for the CLI, proofs, MCP and the Python API."""

import re
from collections import deque
from collections.abc import Callable, Sequence

from devkit.automation import targets, tokenizer
from devkit.automation.command import AnyCommand
from devkit.automation.commands import find_command, list_command_names, list_commands
from devkit.automation.conditions import find_condition
from devkit.automation.options import WITHIN
from devkit.automation.step import Step
from devkit.automation.tokenizer import build_step_error
from devkit.automation.usage import parse_by_usage
from devkit.core.errors import UsageError, find_closest_match

_FLAG = re.compile(r"--[A-Za-z][\w-]*")
_SELECTOR_FLAG = "--selector"  # a target, as `devkit shot` takes it
_MAX_TRAILING_OPTION_LENGTH = 400


def parse_step(source: str | Sequence[str], expand: Callable[[str], str] = lambda word: word) -> Step:
    """Parse a line quoted as in a shell, or a list of words. `expand` substitutes variables in the words of a line."""
    if sum(map(len, [source] if isinstance(source, str) else source)) > tokenizer.MAX_STEP_LENGTH:
        message = f"the step is longer than {tokenizer.MAX_STEP_LENGTH:,} characters"
        raise build_step_error(message, "shorten it, or upload a file")
    if re.search("[\0\ud800-\udfff]", "".join(source)):
        raise build_step_error("the step is not UTF-8 text", "check your terminal's or the file's encoding")
    words, options = _separate_options(_split_line(source, expand) if isinstance(source, str) else source)
    if not words:
        raise build_step_error("no verb was given")
    name = words.pop(0)
    if not (command := find_command(name)):
        raise _build_unknown_command_error(name)
    step = Step(command.name)
    if implied_flag := command.implied_flags.get(name.lower()):
        options.append((implied_flag, ""))
    for flag, value in options:
        if flag == _SELECTOR_FLAG:
            words.append(value)
        elif flag in command.flags_as_words:
            words[:0] = [*command.flags_as_words[flag], *([value] if value else [])]
        else:
            _validate_option(command, flag, value)
            step.options[flag] = value
    if command.parse_arguments:
        command.parse_arguments(step, words)
    else:
        parse_by_usage(step, words, command.usage)
    return step


def _split_line(line: str, expand: Callable[[str], str]) -> list[str]:
    """For a command that takes raw text, only options at the end of `line` are split off."""
    first_word = re.match(r"\s*(\S+)\s", line)
    if not (first_word and (command := find_command(first_word[1])) and command.takes_raw_text):
        return tokenizer.split_words(line, expand)
    forms = [option.flag + (r"[= ]\s*[\w.,@+-]+" if option.metavar else "") for option in command.all_options]
    trailing_option = re.compile(rf"\s+({'|'.join(forms)})$")
    text, option_words = line[first_word.end() :].strip(), deque[str]()
    while match := trailing_option.search(text, max(0, len(text) - _MAX_TRAILING_OPTION_LENGTH)):
        text = text[: match.start()]
        option_words.extendleft(reversed(match[1].split()))
    return [first_word[1], *option_words, "--", tokenizer.strip_outer_quotes(text)]


def _separate_options(all_words: Sequence[str]) -> tuple[list[str], list[tuple[str, str]]]:
    """Return the positional words, the first of which is the command's name, and each flag with its value."""
    words: list[str] = []
    options: list[tuple[str, str]] = []
    remaining = deque(all_words)
    while remaining:
        word = remaining.popleft()
        flag, equals, value = word.partition("=")
        if word == "--":
            return [*words, *remaining], options
        if not _FLAG.fullmatch(flag):
            words.append(word)
            continue
        if not equals and _takes_value(flag, find_command(words[0]) if words else None):
            if not remaining:
                raise build_step_error(f"{flag} needs a value")
            value = remaining.popleft()
            # In `click Refund --in row "Order 7"` the target is already given, so the next word is the row's name.
            has_name = flag == WITHIN.flag and words[1:] and remaining and not remaining[0].startswith("--")
            if has_name and targets.get_role(value):
                value = f'{value} "{remaining.popleft()}"'
        options.append((flag, value))
    return words, options


def _takes_value(flag: str, command: AnyCommand | None) -> bool:
    """Without a `command`, as for an option that precedes its name, any command's definition of `flag` counts."""
    commands = [command] if command else list_commands()
    options = (option for candidate in commands for option in candidate.all_options)
    return flag == _SELECTOR_FLAG or any(option.flag == flag and option.metavar for option in options)


def _validate_option(command: AnyCommand, flag: str, value: str) -> None:
    options = {option.flag: option for option in command.all_options}
    if flag not in options:
        raise build_step_error(
            f"{command.name} has no option {flag[:40]}; the nearest is {find_closest_match(flag, options)}",
            f"devkit browser {command.name} --help; text that begins with -- goes after a lone --",
        )
    options[flag].parse(value)


def _build_unknown_command_error(name: str) -> UsageError:
    if condition := find_condition(name):
        suggestion = f"expect {condition.name}"
    else:
        closest = find_command(find_closest_match(name.lower(), list_command_names()) or "") or list_commands()[0]
        suggestion = closest.name
    return build_step_error(f"{name[:40]!r} is not a verb; the nearest is {suggestion!r}")
