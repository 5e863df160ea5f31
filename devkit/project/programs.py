"""Expands a shell command into the programs that it starts, through package scripts and common launchers."""

import fnmatch
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from devkit.core.errors import UsageError
from devkit.project.package_json import read_package_json
from devkit.project.shell_syntax import parse_commands

_MAX_EXPANSIONS = 200
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_PREFIX_WORD = re.compile(r"\w+=.*|exec|env|nohup|time|cross-env|npx|bunx|pnpx|-y|--yes|--", re.S)
_DIRECTORY_FLAGS = ("--prefix", "-C", "--dir", "--cwd")
_WORKSPACE_FLAG = re.compile(r"(--filter|-F|-r|--recursive|-w|--workspaces?|workspaces?)(=.*)?")
_BUILTINS = ("echo", "export", "set", "true", "sleep", "rm", "mkdir", "wait")


class Program(NamedTuple):
    directory: Path
    argv: tuple[str, ...]

    @property
    def name(self) -> str:
        return os.path.basename(self.argv[0])

    @property
    def text(self) -> str:
        return " ".join([self.name, *self.argv[1:]])

    def get_flag_values(self, *flags: str) -> list[str]:
        """Return the value of each `FLAG VALUE` and `FLAG=VALUE` among the arguments."""
        values: list[str] = []
        for index, word in enumerate(self.argv):
            flag, equals, value = word.partition("=")
            if flag in flags:
                values += [value] if equals else self.argv[index + 1 : index + 2]
        return values

    @property
    def runs_workspaces(self) -> bool:
        """Whether it runs the scripts of other packages of a monorepo."""
        if self.name in _PACKAGE_MANAGERS:
            return any(map(_WORKSPACE_FLAG.fullmatch, self.argv))
        return self.name in ("turbo", "nx", "lerna")


def list_programs(command: str, directory: Path) -> list[Program]:
    """Return what `command` starts in `directory`. A launcher that cannot be expanded is itself a program."""
    programs, pending, expansion_count = [], list(_split_command(command, directory)), 0
    while pending:
        program = pending.pop(0)
        if expansion_count < _MAX_EXPANSIONS and (children := _expand_launcher(program)):
            pending[:0] = children
            expansion_count += 1
        else:
            programs.append(program)
    return programs


def strip_prefix_words(directory: Path, argv: tuple[str, ...]) -> list[Program]:
    """Return the program of `argv` after any assignments and wrappers such as `npx`; none for a shell builtin."""
    start = next((index for index, word in enumerate(argv) if not _PREFIX_WORD.fullmatch(word)), None)
    return [] if start is None or argv[start] in _BUILTINS else [Program(directory, argv[start:])]


def _split_command(command: str, directory: Path) -> Iterator[Program]:
    for _, argv in parse_commands(command):
        if argv[:1] == ("cd",):
            directory = Path(os.path.normpath(directory / argv[-1]))
        else:
            yield from strip_prefix_words(directory, argv)


def _expand_launcher(program: Program) -> list[Program]:
    directory, arguments = program.directory, program.argv[1:]
    operands = [word for word in arguments if not word.startswith("-")]
    if program.name in ("sh", "bash") and (scripts := program.get_flag_values("-c", "-lc", "-ec")):
        return list(_split_command(scripts[0], directory))
    if program.name in _PACKAGE_MANAGERS and not program.runs_workspaces:
        return _expand_package_manager(program)
    if program.name in ("run-p", "run-s", "npm-run-all"):
        return [child for pattern in operands for child in _expand_scripts(directory, pattern)]
    if program.name in ("concurrently", "conc"):
        labels = program.get_flag_values("-n", "--names", "-c", "--prefix-colors", "-p", "--prefix")
        children: list[Program] = []
        for operand in (word for word in operands if word not in labels):
            manager, _, pattern = operand.partition(":")
            is_shorthand = manager in _PACKAGE_MANAGERS
            children += _expand_scripts(directory, pattern) if is_shorthand else _split_command(operand, directory)
        return children
    return []


def _expand_package_manager(program: Program) -> list[Program]:
    directories = program.get_flag_values(*_DIRECTORY_FLAGS)
    directory = Path(os.path.normpath(program.directory.joinpath(*directories[:1])))
    for index, word in enumerate(program.argv[1:], 1):
        if word.startswith("-") or word in ("run", "run-script") or word in directories:
            continue
        if word in ("exec", "x", "dlx"):
            return strip_prefix_words(directory, program.argv[index + 1 :])
        arguments = tuple(argument for argument in program.argv[index + 1 :] if argument != "--")
        if children := _expand_scripts(directory, word, arguments):
            return children
        is_binary = program.name != "npm" and os.path.isfile(directory / "node_modules/.bin" / os.path.basename(word))
        return [Program(directory, program.argv[index:])] if is_binary else []
    return []


def _expand_scripts(directory: Path, pattern: str, arguments: tuple[str, ...] = ()) -> list[Program]:
    """Return the programs of the `package.json` scripts that match `pattern`, with their `pre` scripts."""
    try:
        scripts = read_package_json(directory).scripts
    except UsageError:
        return []
    programs: list[Program] = []
    for name in fnmatch.filter(scripts, pattern):
        programs += _split_command(scripts.get(f"pre{name}", ""), directory)
        programs += _split_command(f"{scripts[name]} {shlex.join(arguments)}", directory)
    return programs
