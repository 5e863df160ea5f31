"""Finds the env files of a checkout, whichever program loads them, so that their secrets are masked."""

import os
import re
from collections import deque
from pathlib import Path

MAX_DEPTH = 4
MAX_DIRECTORIES = 1_000
_ENV_FILE_NAME = re.compile(r"\.env([._-].*|rc(\..*)?)?|.+\.env(\.\w+)?|\.dev\.vars(\..*)?|\.flaskenv")
_SOURCE_SUFFIXES = (".js", ".mjs", ".cjs", ".ts", ".py", ".md", ".swp")
_EXAMPLE_FILE_NAME = re.compile(r"[._-](example|sample|template|dist)\b")
_SKIPPED_DIRECTORY = re.compile(
    r"\.(?!envs?$|devcontainer$|docker$|vercel$).*|node_modules|venv|vendor|dist|build|target|__pycache__"
)

# For each directory: its modification time, its env files and its subdirectories.
_listings: dict[str, tuple[int, list[str], list[str]]] = {}


def find_env_files(root: Path) -> list[Path]:
    """The env files under `root`, breadth first. A directory that has not changed costs one `stat`."""
    paths: list[Path] = []
    queue = deque([(str(root), 0)])
    for _ in range(MAX_DIRECTORIES):
        if not queue:
            break
        directory, depth = queue.popleft()
        try:
            files, subdirectories = _list_directory(directory)
        except OSError:
            continue
        paths += map(Path, files)
        if depth < MAX_DEPTH:
            queue += ((subdirectory, depth + 1) for subdirectory in subdirectories)
    return paths


def is_example_file(path: Path) -> bool:
    return bool(_EXAMPLE_FILE_NAME.search(path.name))


def _list_directory(directory: str) -> tuple[list[str], list[str]]:
    modified = os.stat(directory).st_mtime_ns
    if (listing := _listings.get(directory)) is None or listing[0] != modified:
        files: list[str] = []
        subdirectories: list[str] = []
        with os.scandir(directory) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    if "/.envs/" in entry.path or not _SKIPPED_DIRECTORY.fullmatch(entry.name):
                        subdirectories.append(entry.path)
                elif entry.name == "pyvenv.cfg":
                    files, subdirectories = [], []
                    break
                elif "/.envs/" in entry.path or _ENV_FILE_NAME.fullmatch(entry.name):
                    if not entry.name.endswith(_SOURCE_SUFFIXES):
                        files.append(entry.path)
        listing = _listings[directory] = modified, files, sorted(subdirectories)
    return listing[1:]
