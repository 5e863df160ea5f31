"""Rewrites absolute paths in `launch.json` that name this project in any checkout, so that they name this checkout."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from devkit.core import text_file
from devkit.core.errors import UsageError
from devkit.project import git

LAUNCH_FILE = ".claude/launch.json"
WORKSPACE_FOLDER = "${workspaceFolder}"
_JSON_STRING = re.compile(r'"(?:\\.|[^"\\\n])*+"')
_PATH_START = re.compile(r"""(?:(?<![^\s=:'"])|(?<=://)|(?<=:///))/(?!/)""")
_PATH_END = re.compile(r"""[/\s:;&'"]|\Z""")
_INSTALLED_PATH = re.compile(r"(?:/[^/\s]++)*?/(?:\.?venv|node_modules)(?=/)")
_MAX_PATH_LENGTH = 1024


def rebase_paths(content: str, root: Path) -> str:
    """Return `content` with `${workspaceFolder}` for each path of `root`, of its worktrees and of its original."""
    replacements: dict[str, str | None] = {}

    def rebase_string(literal: re.Match[str]) -> str:
        try:
            value: str = json.loads(literal[0])
        except ValueError:
            return literal[0]
        parts, offset = [], 0
        for start in (match.start() for match in _PATH_START.finditer(value)):
            window = value[start : start + _MAX_PATH_LENGTH] if start >= offset else ""
            # Longest first, because a worktree may be inside the main checkout.
            for prefix in reversed([window[: end.start()] for end in _PATH_END.finditer(window, 1)]):
                if prefix not in replacements:
                    replacements[prefix] = _map_directory(prefix, root, content)
                if (replacement := replacements[prefix]) is None:
                    continue
                # A new checkout has no installed packages yet, so it may go on using the original's.
                installed = _INSTALLED_PATH.match(window, len(prefix))
                if not installed or os.path.exists(replacement.replace(WORKSPACE_FOLDER, str(root)) + installed[0]):
                    parts += [value[offset:start], replacement]
                    offset = start + len(prefix)
                break
        return json.dumps("".join([*parts, value[offset:]])) if parts else literal[0]

    return _JSON_STRING.sub(rebase_string, content)


def _map_directory(directory: str, root: Path, content: str) -> str | None:
    """Return the equivalent of `directory` in this checkout, if it is the project's root or its repository's top."""
    if directory.endswith("/") or not os.path.isdir(directory):
        return None
    path = Path(directory).resolve()
    if path == root:
        return WORKSPACE_FOLDER
    with suppress(UsageError, OSError):
        repository, other_repository = git.find_repository(root), git.find_repository(path)
        if (
            repository
            and other_repository
            and path == other_repository.worktree_root
            and repository.common_directory.resolve() == other_repository.common_directory.resolve()
        ):
            return (
                WORKSPACE_FOLDER
                if repository.worktree_root == root
                else f"{WORKSPACE_FOLDER}/{os.path.relpath(repository.worktree_root, root)}"
            )
        # A copy or a clone has no link to its original, whose launch file names the same paths.
        original = text_file.read_text(path / LAUNCH_FILE)
        if original and _list_identifying_strings(original) == _list_identifying_strings(content):
            return WORKSPACE_FOLDER
    return None


def _list_identifying_strings(content: str) -> list[str]:
    """Return the configuration names and the absolute paths of a launch file."""
    return re.findall(r'"name"\s*+:\s*+"[^"\n]*+"|"/[^"\n]*+"', content)
