"""Databases that `gc --databases` removed, kept in `trash/NAME.KIND/` of the checkout's state directory.

Each move is one rename, so an interrupted command leaves the whole database in one of the two locations.
"""

import shutil
import time
from contextlib import AbstractContextManager
from pathlib import Path

from devkit.core import storage

RETENTION_DAYS = 14
_RECORD = "removed.json"


class _RemovalRecord(storage.VersionedStruct):
    removed_at: float


def list_removed(state_directory: Path) -> list[Path]:
    return sorted(data.parent for data in state_directory.glob("trash/*/data"))


def remove_database(state_directory: Path, directory_name: str) -> Path:
    """Move `databases/<directory_name>` to the trash, and return its new path."""
    source, target = state_directory / "databases" / directory_name, state_directory / "trash" / directory_name
    with _lock_trash(state_directory):
        storage.save_struct(source / _RECORD, _RemovalRecord(time.time()))
        return source.rename(storage.make_private_directory(target.parent) / directory_name)


def restore_database(state_directory: Path, directory_name: str) -> Path | None:
    """Move a removed database back and return its path. None if there is none, or if newer data is in its place."""
    source, target = state_directory / "trash" / directory_name, state_directory / "databases" / directory_name
    if not source.exists():
        return None
    with _lock_trash(state_directory):
        if not source.exists() or (target / "data").exists():
            return None
        shutil.rmtree(target, ignore_errors=True)
        return source.rename(storage.make_private_directory(target.parent) / directory_name)


def is_expired(directory: Path) -> bool:
    """A database whose removal time is unreadable never expires."""
    record = storage.load_struct(directory / _RECORD, _RemovalRecord)
    return record is not None and time.time() - record.removed_at > RETENTION_DAYS * 86_400


def delete_database(state_directory: Path, directory_name: str) -> None:
    """Permanently delete a database that is in the trash."""
    pending = state_directory / "trash.deleting"
    with _lock_trash(state_directory):
        shutil.rmtree(pending, ignore_errors=True)
        (state_directory / "trash" / directory_name).rename(pending)
        shutil.rmtree(pending)


def _lock_trash(state_directory: Path) -> AbstractContextManager[None]:
    return storage.lock_file(state_directory / "trash.lock", 600)
