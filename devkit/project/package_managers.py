"""Detects the package manager and the Python interpreter of a directory."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from devkit.core import text_file
from devkit.project import git
from devkit.project.package_json import read_package_json

NODE_LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}
PYTHON_LOCK_FILES = {"uv.lock": "uv", "poetry.lock": "poetry", "Pipfile.lock": "pipenv", "pdm.lock": "pdm"}


def detect_package_manager(directory: Path) -> str:
    """Return the manager of the nearest lock file, which in a monorepo is above `directory`."""
    for ancestor in _walk_ancestors(directory):
        for name, manager in NODE_LOCK_FILES.items():
            if (ancestor / name).exists():
                return manager
    declared = read_package_json(directory).package_manager.partition("@")[0]
    return declared if declared in NODE_LOCK_FILES.values() else "npm"


def find_virtualenv(directory: Path) -> str | None:
    return next((name for name in (".venv", "venv", "env") if (directory / name / "bin/python").exists()), None)


def detect_python_manager(directory: Path) -> str | None:
    """Return the manager of the lock file, else of the manifest. None means pip, as for a requirements.txt."""
    for name, manager in PYTHON_LOCK_FILES.items():
        if (directory / name).exists():
            return manager
    if (directory / "requirements.txt").exists():
        return None
    pyproject = text_file.read_text(directory / "pyproject.toml")
    table = re.search(r"^\[+tool\.(poetry|pipenv|pdm)\b(?!\.(?:build|version))", pyproject, re.M)
    return "pipenv" if (directory / "Pipfile").exists() else table and table[1]


def build_python_command(directory: Path) -> str:
    """Return the start of a shell command that runs the app's own interpreter in `directory`."""
    for ancestor in _walk_ancestors(directory) if git.find_repository(directory) else [directory]:
        if name := find_virtualenv(ancestor):
            return os.path.relpath(ancestor / name / "bin/python", directory)
        manager = detect_python_manager(ancestor)
        if manager and (ancestor == directory or not (directory / "requirements.txt").exists()):
            return f"{manager} run python"
    return "python3"


def _walk_ancestors(directory: Path) -> Iterator[Path]:
    """Yield `directory` and its ancestors up to the root of its git worktree."""
    for ancestor in (directory, *directory.parents):
        yield ancestor
        if (ancestor / ".git").exists():
            return
