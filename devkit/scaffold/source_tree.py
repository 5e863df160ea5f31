"""Lists the directories of a repository that hold its own source."""

import os
from pathlib import Path

from devkit.core.errors import UsageError
from devkit.core.text_file import read_text_or_empty
from devkit.project.git import list_ignored_paths

_DEPENDENCY_DIRECTORIES = {"node_modules", "bower_components", "__pycache__", "site-packages", "vendor"}
_MAX_DIRECTORIES = 200_000


def list_source_directories(root: Path) -> dict[Path, set[str]]:
    """Return the file names of each directory that is not hidden, ignored or installed, shallowest first."""
    ignored = {root / name for name in list_ignored_paths(root) if name.endswith("/")}
    file_names: dict[Path, set[str]] = {}
    for path, subdirectories, files in os.walk(root):
        directory = Path(path)
        is_environment = "pyvenv.cfg" in files or "conda-meta" in subdirectories
        if directory != root and (is_environment or _is_worktree(directory, files)):
            subdirectories.clear()
            continue
        subdirectories[:] = (
            name
            for name in subdirectories
            if name[0] != "." and name not in _DEPENDENCY_DIRECTORIES and directory / name not in ignored
        )
        file_names[directory] = set(files)
        if len(file_names) > _MAX_DIRECTORIES:
            message = f"{root} has over {_MAX_DIRECTORIES:,} directories"
            raise UsageError("too-many-folders", message, "cd into one project")
    return dict(sorted(file_names.items(), key=lambda item: (len(item[0].parts), item[0])))


def _is_worktree(directory: Path, files: list[str]) -> bool:
    return ".git" in files and "/worktrees/" in read_text_or_empty(directory / ".git")
