"""Identifies a checkout. The id is stored in its git directory, so a move keeps it and a copy gets a new one."""

import errno
import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

from devkit.core import storage
from devkit.project.git import Repository, find_repository

_ID_FILE = "devkit.json"
_PATH_ID_FILE = ".amp/in/checkout.json"


class _IdRecord(storage.VersionedStruct):
    top: str
    device: int
    inode: int
    projects: dict[str, str]  # the id of each project, by its directory relative to `top`


class _PathId(storage.VersionedStruct):
    id: str


def get_checkout_id(root: Path, repository: Repository | None, state_directory: Path) -> str:
    if not repository:
        return _get_id_without_git(root, state_directory)
    if _is_copied_worktree(repository):
        return _hash_path(root)
    relative_root, status = _get_relative_root(root, repository), repository.git_directory.stat()
    location = (str(repository.worktree_root), status.st_dev, status.st_ino)
    record = storage.load_struct(repository.git_directory / _ID_FILE, _IdRecord)
    if record and relative_root in record.projects and (record.top, record.device, record.inode) == location:
        return record.projects[relative_root]
    with storage.lock_file(storage.make_private_directory(state_directory) / "identity.lock", 30):
        record = storage.load_struct(repository.git_directory / _ID_FILE, _IdRecord)
        projects = record.projects if record and not _is_copy(record, repository) else {}
        if relative_root not in projects:
            projects[relative_root] = (not record and _find_previous_id(root, state_directory)) or os.urandom(6).hex()
        try:
            storage.save_struct(repository.git_directory / _ID_FILE, _IdRecord(*location, projects))
        except OSError as error:
            if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
                raise
            return _hash_path(root)
        return projects[relative_root]


def is_checkout_at(checkout_id: str, root: Path) -> bool:
    """Whether the checkout is still at `root`. Unlike `get_checkout_id`, this writes nothing."""
    if not root.is_dir():
        return False
    repository = find_repository(root)
    record = repository and storage.load_struct(repository.git_directory / _ID_FILE, _IdRecord)
    return checkout_id in (
        _hash_path(root),
        repository and record and record.projects.get(_get_relative_root(root, repository)),
    )


def _get_id_without_git(root: Path, state_directory: Path) -> str:
    """The id depends on the path, so `root` records its last id and takes that id's state along after a move."""
    checkout_id, file = _hash_path(root), root / _PATH_ID_FILE
    previous = storage.load_struct(file, _PathId)
    if previous == _PathId(checkout_id) or not file.parent.is_dir():
        return checkout_id
    with suppress(OSError):  # the checkout may be read-only, or the previous state may be gone
        if previous and re.fullmatch(r"[0-9a-f]{12}", previous.id):
            _move_state(state_directory / "checkouts" / previous.id, state_directory / "checkouts" / checkout_id)
    with suppress(OSError):
        storage.save_struct(file, _PathId(checkout_id))
    return checkout_id


def _move_state(source: Path, target: Path) -> None:
    """Do nothing if the checkout of `source` still exists, as after a copy, or if its processes use `source`."""
    with storage.lock_file(source.parents[1] / "identity.lock", 30):
        if not (os.path.exists((source / "root").read_bytes()) or any(source.glob("runs/*")) or target.exists()):
            source.rename(target)


def _hash_path(root: Path) -> str:
    return hashlib.sha256(bytes(root)).hexdigest()[:12]


def _get_relative_root(root: Path, repository: Repository) -> str:
    return str(root.relative_to(repository.worktree_root))


def _find_previous_id(root: Path, state_directory: Path) -> str | None:
    """Return the id that the directory `root` had, if its git directory is new or its id file is damaged."""
    for root_file in state_directory.glob("checkouts/*/root"):
        inode = root_file.with_name("inode")
        if root_file.read_bytes() == bytes(root) and inode.exists() and inode.read_text() == str(root.stat().st_ino):
            return root_file.parent.name
    return None


def _is_copy(record: _IdRecord, repository: Repository) -> bool:
    if record.top == str(repository.worktree_root):
        return False
    status = repository.git_directory.stat()
    if status.st_dev == record.device and status.st_ino != record.inode:
        return True  # a move within one disk keeps the inode
    original = find_repository(Path(record.top))
    if not original or original.git_directory.samefile(repository.git_directory):
        return False
    original_record = storage.load_struct(original.git_directory / _ID_FILE, _IdRecord)
    return bool(original_record and set(original_record.projects.values()) & set(record.projects.values()))


def _is_copied_worktree(repository: Repository) -> bool:
    """A copy of a linked worktree shares the original's git directory, so it has nowhere to keep an id."""
    pointer = repository.git_directory / "gitdir"
    if not pointer.exists():
        return False
    original = repository.git_directory / os.fsdecode(pointer.read_bytes()).strip()
    return original.exists() and not original.samefile(repository.worktree_root / ".git")
