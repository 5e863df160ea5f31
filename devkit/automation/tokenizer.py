"""Splits one line into words as a shell would, except that `#save` is a selector and not a comment."""

import re
import shlex
from collections.abc import Callable, Iterable

from devkit.core.errors import UsageError

MAX_STEP_LENGTH = 100_000
_WORD = re.compile(r"""(?:[^\s'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+|\S""", re.S)
_ESCAPED_DOLLAR = re.compile(r"(\\\\)|\\(?=[$`])")
_PLAIN = re.compile(r"[\w@%+=:,./#*?-]+")


def build_step_error(message: str, fix: str = "devkit browser --help") -> UsageError:
    return UsageError("bad-step", message, fix)


def split_words(line: str, expand: Callable[[str], str] = lambda word: word) -> list[str]:
    """Split `line`. `expand` is applied to each word that does not start with a single quote or escape a `$`."""
    words = []
    for match in _WORD.finditer(line):
        raw = match[0]
        if raw == "#":
            break
        if raw in "'\"\\":
            cause = "ends in a backslash" if raw == "\\" else f"has an unclosed {raw} at column {match.start() + 1}"
            raise build_step_error(f"the step {cause}", """put text in quotes, as in: expect text "it's paid\"""")
        if raw[0] in "“”„‘’«":
            raise build_step_error(
                f"the step has a curly quote at column {match.start() + 1}", 'use straight quotes: "…"'
            )
        word = "".join(shlex.split(_ESCAPED_DOLLAR.sub(lambda escape: escape[1] or "", raw) if raw[0] == '"' else raw))
        words.append(word if raw[0] == "'" or "\\$" in raw else expand(word))
    return words


def strip_outer_quotes(code: str) -> str:
    """Remove shell quotes that enclose all of `code`, and otherwise return it unchanged."""
    return split_words(code)[0] if re.fullmatch(r"""'[^']*'|"(?:[^"\\]|\\.)*\"""", code, re.S) else code


def quote_word(word: str) -> str:
    if _PLAIN.fullmatch(word) and word != "#":
        return word
    return shlex.quote(word) if re.search(r'["\\$`]', word) else f'"{word}"'


def join_words(words: Iterable[str]) -> str:
    return " ".join(map(quote_word, words))
