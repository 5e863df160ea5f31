"""Searches a directory with `git grep`, which needs no repository and follows no link.

The engine's own search skips directories such as `.github`, and without ripgrep it refuses `\\s`, `\\w` and `\\d`.
"""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from devkit.core import subprocesses

MAX_LINES = 1000
MAX_LINE_BYTES = 400
TIMEOUT_SECONDS = 60
_SECRET_FILE_EXCLUSIONS = (
    ":(glob,exclude)**/.env",
    ":(glob,exclude)**/.env*.local",
)  # outside git, nothing ignores them


def search_files(root: Path, env: Mapping[str, str], query: str, path: Path, glob: str | None) -> str:
    """`path` is relative to `root`. A query in lower case matches any case."""
    if not (root / path).exists():
        raise FileNotFoundError(f"there is no {path}")
    argv = ["git", "-c", "core.quotePath=false", "grep", "--no-index", "--no-color", "--perl-regexp"]
    any_not_ignored = [*argv, "--exclude-standard", "-q", "-e", "^", "--", *_build_pathspecs(path, None)]
    if path == Path() or subprocesses.run_command(any_not_ignored, root, env, TIMEOUT_SECONDS).exit_code == 0:
        argv.append("--exclude-standard")
    if query.islower():
        argv.append("-i")
    argv += ["-nI", "-e", query] if query else ["--files-without-match", "-e", "(?!)"]
    argv += [
        "--",
        *(
            [*_build_pathspecs(path, glob), *_SECRET_FILE_EXCLUSIONS]
            if (root / path).is_dir()
            else _build_pathspecs(path, None)
        ),
    ]
    result = subprocesses.run_command(
        f"{shlex.join(argv)} | head -n {MAX_LINES + 1} | cut -b -{MAX_LINE_BYTES}", root, env, TIMEOUT_SECONDS
    )
    if result.exit_code is None:
        raise TimeoutError(f"the search took over {TIMEOUT_SECONDS} s; narrow it with `path` or `glob`")
    if result.stderr and not result.stdout:
        raise ValueError(result.stderr.strip())
    lines = result.stdout.split("\n")[:-1]
    if len(lines) > MAX_LINES:
        lines[MAX_LINES:] = [f"(only the first {MAX_LINES} lines; narrow the search)"]
    return "\n".join(lines) or "Nothing matches."


def _build_pathspecs(path: Path, glob: str | None) -> list[str]:
    if not glob:
        return [f":(literal){path}"]
    kind, glob = ("glob,exclude", glob[1:]) if glob.startswith("!") else ("glob", glob)
    directory = re.sub(r"[\\*?\[]", r"\\\g<0>", str(path))
    specs = [f":({kind}){directory}/**/{pattern.removeprefix('./')}" for pattern in _expand_braces(glob)]
    return specs if kind == "glob" else [f":(literal){path}", *specs]


def _expand_braces(glob: str) -> list[str]:
    """git does not expand braces."""
    globs = [glob]
    while match := next(filter(None, (re.search(r"\{([^{}]*)\}", pattern) for pattern in globs)), None):
        globs.remove(original := match.string)
        globs += [original[: match.start()] + word + original[match.end() :] for word in match[1].split(",")]
        if len(globs) > 100:
            raise ValueError("the glob has over 100 alternatives")
    return globs
