"""Finds the paths, commands and flags in a repo's AGENTS.md files that no longer exist."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from msgspec import Struct

from devkit.core.errors import UsageError, find_closest_match
from devkit.core.text_file import read_text_or_empty
from devkit.project.package_json import read_package_json
from devkit.scaffold import ignores, source_tree

CommandFlags = dict[str, list[str]]  # from "", "ensure" or "agents put" to the flags that it takes

_CODE_SPAN = re.compile(r"`([^`\n]+)`")
# [a](path), [a](<a path>) and [a]: path
_LINK = re.compile(r"\]\(([^\s()<>#?]+)[^()\n]*\)|\]\(<([^<>#?\n]+)|^ {0,3}\[[^\]^]+\]:\s+([^\s<>#?]*[./][^\s<>#?]+)")
_DEVKIT_INVOCATION = re.compile(
    r"(?:^|[;&|(]|\$ )\s*(?:\w+=\S*\s+)*(?:\w+ run )?(devkit|ensure-dev-server)(?=\s|$)([^;&|)#]*)"
)
_PATH = re.compile(r"(?P<path>[\w.()\[\]+-]+(?:/[\w.()\[\]@+-]+)*/?)(?::\d+(?:[:-]\d+)?|::\S+)?")
_FILE_SUFFIX = re.compile(
    r"\w\.(py|[cm]?[jt]sx?|vue|svelte|astro|json|toml|ya?ml|mdx?|html|s?css|sh|sql|txt|rb|go|rs|php|prisma)$"
)
_PLACEHOLDER = re.compile(
    r"(^|/)([A-Z_]{2,}|foo|bar|path/to|\.\.\.)(/|\.(?!md$)|$)|^[A-Z]\w+\.js$|^\w+\.(com|org|io|dev)/|^api/v\d[^.]*$"
)
_FENCE = re.compile(r"^[\s>]*(`{3,}|~{3,})[ \t]*(\w*)[^`]*$")
_SHELL_LANGUAGES = ("", "sh", "bash", "zsh", "fish", "shell", "console", "terminal")
# What follows `devkit` in prose: a verb in the third person, or words that no command line has.
_PROSE = re.compile(
    r"\s*[a-z]+s [a-z]+(?!\S*/)|[a-z ]*\s(?:a|an|the|and|or|to|for|of|in|is|can|will|must|should|not)\s"
)
_GENERATED_PATHS = (*ignores.DEVKIT_PATHS, "node_modules/", ".venv/")


class BrokenReference(Struct):
    line: int
    message: str
    fix: str
    is_certain: bool = True  # a bare name may be an example, or a thing not to create


def _iterate_checked_lines(text: str) -> Iterator[tuple[int, str, bool]]:
    """The numbered lines of prose, and those of code blocks that are shell commands: not output, data or comments."""
    fence, block = None, list[tuple[int, str]]()
    for number, line in enumerate(text.splitlines(), 1):
        fence_match = _FENCE.match(line)
        if not fence:
            fence, block = fence_match, []
            if not fence_match:
                yield number, line, False
        elif fence_match and fence_match[1].startswith(fence[1]) and not fence_match[2]:
            prompted = [each for each in block if each[1].startswith("$ ")]
            if prompted or fence[2].lower() in _SHELL_LANGUAGES:
                yield from ((*each, True) for each in prompted or block)
            fence = None
        else:
            block.append((number, re.sub(r"(^|\s)#.*", "", line.strip())))


class InstructionChecker:
    def __init__(self, root: Path, command_flags: CommandFlags) -> None:
        self._root, self._command_flags = root, command_flags
        directories = source_tree.list_source_directories(root)
        hidden = [
            file
            for top_directory in (".agents", ".github")
            for file in sorted((root / top_directory).rglob("AGENTS.md"))
        ]
        self.files = sorted(
            [*(directory / "AGENTS.md" for directory, files in directories.items() if "AGENTS.md" in files), *hidden],
            key=lambda file: file.parent.parts,
        )
        self._packages: set[str] = set()
        for directory in (directory for directory, files in directories.items() if "package.json" in files):
            with suppress(UsageError):
                self._packages.update(read_package_json(directory).dependencies)
        self._paths_by_name: dict[str, list[str]] = {}
        for directory, files in directories.items():
            for path in (str(directory), *(f"{directory}/{name}" for name in files)):
                self._paths_by_name.setdefault(os.path.basename(path), []).append(path)

    def find_broken_references(self, file: Path) -> Iterator[BrokenReference]:
        checked_words = set[str]()
        for number, line, is_fenced in _iterate_checked_lines(read_text_or_empty(file)):
            for code in [line] if is_fenced else _CODE_SPAN.findall(line):
                for program, rest in _DEVKIT_INVOCATION.findall(code):
                    arguments = rest.split() if program == "devkit" else ["ensure", *rest.split()]
                    if problem := self._check_invocation(arguments):
                        yield BrokenReference(number, *problem)
                for word in set(code.split()) - checked_words:
                    # Among the words of a command, only one with a slash is certainly a path.
                    is_whole_span = word == code and not is_fenced
                    if (match := _PATH.fullmatch(word)) and (
                        is_whole_span or ("/" in word and self._is_executed_path(code, word))
                    ):
                        checked_words.add(word)
                        yield from self._check_path(file, number, match["path"], is_link=False)
            for target in () if is_fenced else map("".join, _LINK.findall(_CODE_SPAN.sub("", line))):
                if ":" not in target and not target.startswith("/"):
                    yield from self._check_path(file, number, unquote(target), is_link=True)

    def _is_executed_path(self, code: str, word: str) -> bool:
        """Whether the command `code` runs `word`. A later argument may name a file that the command creates."""
        first, *rest = code.removeprefix("$ ").split()
        return word == first or (word in rest[:1] and bool(re.search(r"(python3?|pytest|node|bash|sh|tsx|cd)$", first)))

    def _check_invocation(self, words: list[str]) -> tuple[str, str] | None:
        words, command = words[: words.index("--")] if "--" in words else words, ""
        for word in (word for word in words if not word.startswith("-")):
            subcommands = [
                name.rpartition(" ")[2] for name in self._command_flags if name and name.rpartition(" ")[0] == command
            ]
            if not subcommands or not re.fullmatch(r"[a-z][a-z-]*", word):
                break
            if word not in subcommands:
                if _PROSE.match(" ".join(["", *words[words.index(word) :], ""])):
                    return None
                prefix = f"devkit {command} ".replace("  ", " ")
                return (
                    f"`{prefix}{word}` is not a command",
                    f"the nearest is `{prefix}{find_closest_match(word, subcommands)}`",
                )
            command = f"{command} {word}".strip()
        flags = self._command_flags[command]
        for flag in re.findall(r"(?<!\S)\[?(--[a-z][a-z-]*)", re.sub(r"\"[^\"]*\"|'[^']*'", "", " ".join(words))):
            if command and flag not in flags:
                return f"`devkit {command}` has no {flag}", f"the nearest is {find_closest_match(flag, flags)}"
        return None

    def _check_path(self, file: Path, number: int, path: str, is_link: bool) -> Iterator[BrokenReference]:
        bases = [base for base in file.parents if base.is_relative_to(self._root)]
        normalized, top_directory = path.removeprefix("./").rstrip("/"), path.partition("/")[0]
        if any(os.path.lexists(f"{base}/{normalized}") for base in bases) or f"{normalized}/".startswith(
            _GENERATED_PATHS
        ):
            return
        if not is_link:
            is_in_directory = "/" in path and any(os.path.isdir(f"{base}/{top_directory}") for base in bases)
            if _PLACEHOLDER.search(path) or not (_FILE_SUFFIX.search(path) or path.endswith("/") or is_in_directory):
                return
            if top_directory in self._packages and not is_in_directory:
                return  # a package, or a file of one
            # It may be written from a subdirectory, or like an import, without its suffix.
            name = os.path.basename(normalized)
            if any(each.endswith(f"/{normalized}") for each in self._paths_by_name.get(name, ())) or any(
                match.stem == name for base in bases for match in (base / normalized).parent.glob("*.*")
            ):
                return
        relative = os.path.relpath(file.parent / normalized, self._root)
        if not any(ignores.find_ignore_rule(self._root, relative + suffix) for suffix in ("", "/")):
            same_name_paths = [
                os.path.relpath(each, self._root) for each in self._paths_by_name.get(os.path.basename(normalized), ())
            ]
            fix = f"it may have moved to {same_name_paths[0]}" if len(same_name_paths) == 1 else "correct or remove it"
            yield BrokenReference(number, f"`{path}` does not exist", fix, is_link or "/" in normalized)
