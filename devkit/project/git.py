"""What devkit needs from git. The warm path only reads files; git itself runs before something is written."""

import errno
import os
from pathlib import Path
from typing import NamedTuple

from devkit.core import ownership, subprocesses
from devkit.core.errors import MachineError

_TIMEOUT_SECONDS = 30


class Repository(NamedTuple):
    worktree_root: Path
    git_directory: Path  # of this worktree

    @property
    def common_directory(self) -> Path:
        pointer = self.git_directory / "commondir"
        if not pointer.exists():
            return self.git_directory
        return (self.git_directory / os.fsdecode(pointer.read_bytes()).strip()).resolve()


def find_repository(directory: Path) -> Repository | None:
    for ancestor in (directory, *directory.parents):
        entry = ancestor / ".git"
        if entry.is_file():
            entry = ancestor / os.fsdecode(entry.read_bytes()).removeprefix("gitdir:").strip()
        if (entry / "HEAD").exists():
            return Repository(ancestor, entry)
    return None


def run_git(directory: Path, *args: str) -> str | None:
    """Return the output of `git ARGS` in `directory`, or None if it fails or git is not installed."""
    env = {key: value for key, value in os.environ.items() if key not in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")}
    try:
        result = subprocesses.run_program(["git", "--literal-pathspecs", *args], directory, env, _TIMEOUT_SECONDS)
    except FileNotFoundError:
        return None
    if result.exit_code is None:
        raise MachineError("git-silent", f"`git {args[0]}` timed out after {_TIMEOUT_SECONDS} s", "git status")
    return result.stdout.rstrip("\n") if result.exit_code == 0 else None


def is_tracked(path: Path) -> bool:
    """Whether writing to `path`, which may be a link, would change a file that git tracks."""
    path = path.resolve()
    if not (repository := find_repository(path.parent)):
        return False
    # Git refuses to read a checkout that another user owns, and that failure must not read as "untracked".
    options = ("-c", f"safe.directory={repository.worktree_root}", "-c", "core.fsmonitor=")
    return bool(run_git(repository.worktree_root, *options, "ls-files", "--", str(path)))


def list_ignored_paths(directory: Path) -> set[str]:
    """Return what git ignores under `directory`. A directory ends with a slash and stands for its contents."""
    flags = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
    return set((run_git(directory, "-c", "core.fsmonitor=", "ls-files", *flags) or "").split("\0")) - {""}


def add_exclude_patterns(repository: Repository, patterns: list[str]) -> None:
    """Keep `patterns` out of `git status` without changing a tracked file."""
    path = repository.common_directory / "info/exclude"
    try:
        existing = path.read_bytes().splitlines() if path.exists() else []
        if missing := [pattern for pattern in patterns if pattern.encode() not in existing]:
            ownership.make_directories(path.parent)
            with path.open("ab") as file:
                file.write("\n".join(["", "# devkit", *missing, ""]).encode())
            ownership.inherit_owner(path)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):  # a sandbox may make `.git` read-only
            raise OSError(error.errno, error.strerror, str(path)) from error
