"""Splits a shell command or a package script into simple commands. Nothing is expanded or run."""

import re
import shlex
from functools import lru_cache
from typing import NamedTuple

OPERATOR_CHARACTERS = "();|&\n"
# Group 1 is quoted or escaped text, in which `#` starts no comment.
_COMMENT = re.compile(r"""(\\.|'[^']*+'|"(?:\\.|[^"\\])*+")|(?<![^\s;&|(])#[^\n]*+""", re.S)
_IGNORED_SYNTAX = re.compile(r"\\\n|\d?>&\d")


class SimpleCommand(NamedTuple):
    operator: str  # that precedes it, such as `&&`; empty for the first command
    words: tuple[str, ...]  # without quotes; empty after a trailing operator

    @property
    def text(self) -> str:
        return " ".join(self.words)


@lru_cache(maxsize=512)
def parse_commands(script: str) -> tuple[SimpleCommand, ...]:
    """Return at least one command. Arguments that are appended to `script` go to the last.

    Quoting that only a real shell can parse, as in a here-document, yields the single command `sh`.
    """
    source = _IGNORED_SYNTAX.sub(" ", _COMMENT.sub(lambda match: match[1] or "", script))
    lexer = shlex.shlex(source, posix=True, punctuation_chars=OPERATOR_CHARACTERS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    groups: list[tuple[str, list[str]]] = [("", [])]
    try:
        for word in lexer:
            if word and not word.strip(OPERATOR_CHARACTERS):
                groups.append((word, []))
            else:
                groups[-1][1].append(word)
    except ValueError:
        return (SimpleCommand("", ("sh",)),)
    return tuple(SimpleCommand(operator, tuple(words)) for operator, words in groups)


def is_assignment(word: str) -> bool:
    return bool(re.match(r"\w+=", word))
