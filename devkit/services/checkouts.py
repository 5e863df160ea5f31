"""Every checkout of this user: status, stop, and garbage collection of deleted ones."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from devkit.core.context import Caller
from devkit.core.errors import UsageError
from devkit.project import Checkout, Project, config_sources, git, identity
from devkit.project.checkout import get_checkouts_state_directory
from devkit.services import stop, trash
from devkit.services.results import AllStatusResult, GcResult, OrphanedDatabase, RetainedState, StatusResult, StopResult
from devkit.services.run import list_runs
lazy from devkit.services import status

# `gc` keeps a state directory that has any entry not listed here.
_GENERATED_ENTRIES = (
    *("root", "inode", "lock", "lease.json", "runs", "turns", "seen.json", "login.json", "tls", "browser", "builder"),
    *("setup.json", "setup-runs", "bin", "resume.out", "refusals", "sources", "trash.deleting"),
)
_MIGRATION_MARKER = "migrated.json"  # the daemon writes it in a directory that may hold nothing else


def _read_recorded_roots(caller: Caller) -> dict[Path, Path]:
    """Each state directory, and its checkout's last recorded root."""
    return {
        file.parent: stop.read_checkout_root(file.parent)
        for file in sorted(get_checkouts_state_directory(caller).glob("*/root"))
    }


def _locate_checkout(state_directory: Path, root: Path) -> Path | None:
    """The checkout's current root, or None if it is deleted. After a move, a runner's working directory shows it."""
    if identity.is_checkout_at(state_directory.name, root):
        return root
    for run in list_runs(state_directory):
        with suppress(psutil.Error):
            if (runner := run.find_runner()) and identity.is_checkout_at(
                state_directory.name, cwd := Path(runner.cwd())
            ):
                return cwd
    return None


def get_all_statuses(caller: Caller) -> AllStatusResult:
    def get_checkout_status(state_directory: Path, root: Path) -> StatusResult:
        checkout = Checkout(root, caller, git.find_repository(root))
        with suppress(UsageError):  # one invalid config must not hide the other checkouts
            if detected_config := config_sources.detect_config(root):
                return status.get_status(Project(checkout, *detected_config))
        return status.get_run_statuses(checkout, list_runs(state_directory))

    existing_roots: dict[Path, Path] = {}
    deleted_roots: list[str] = []
    for state_directory, recorded_root in _read_recorded_roots(caller).items():
        if not (state_directory / "lease.json").exists():
            continue
        if root := _locate_checkout(state_directory, recorded_root):
            existing_roots[state_directory] = root
        else:
            deleted_roots.append(str(recorded_root))
    # A checkout with no runs waits for no probe, so a thread would only add contention for the GIL.
    active_roots = {directory: root for directory, root in existing_roots.items() if any(directory.glob("runs/*"))}
    statuses = [get_checkout_status(*item) for item in existing_roots.items() if item[0] not in active_roots]
    with ThreadPoolExecutor(8) as pool:
        statuses += pool.map(get_checkout_status, active_roots, active_roots.values())
    return AllStatusResult(sorted(statuses, key=lambda result: result.root), deleted_roots)


def stop_all(caller: Caller) -> StopResult:
    roots = {directory: root for directory, root in _read_recorded_roots(caller).items() if list_runs(directory)}
    with ThreadPoolExecutor(8) as pool:
        futures = [(root, pool.submit(stop.stop_checkout, directory, caller)) for directory, root in roots.items()]
    return StopResult([f"{root}: {name}" for root, future in futures for name in future.result()])


def collect_garbage(caller: Caller, remove_databases: bool) -> GcResult:
    """A checkout that was moved while stopped looks deleted, so no user data is deleted immediately."""
    result = GcResult([], [])
    for state_directory, root in _read_recorded_roots(caller).items():
        if _locate_checkout(state_directory, root):
            continue
        if list_runs(state_directory) or (state_directory / "lease.json").exists():
            stop.stop_checkout(state_directory, caller, ignore_stop_command_errors=True)
            shutil.rmtree(state_directory / "runs", ignore_errors=True)
            (state_directory / "lease.json").unlink(missing_ok=True)
            result.checkouts.append(str(root))
        _collect_databases(state_directory, root, remove_databases, result)
        if entries := _list_user_entries(state_directory):
            result.kept.append(RetainedState(str(root), str(state_directory), entries))
        elif not any(state_directory.glob("databases/*/data")) and not trash.list_removed(state_directory):
            shutil.rmtree(state_directory)
    return result


def _collect_databases(state_directory: Path, root: Path, remove_databases: bool, result: GcResult) -> None:
    """Delete expired trash, move databases to the trash if `remove_databases`, and list each in `result`."""
    for directory in trash.list_removed(state_directory):
        if trash.is_expired(directory):
            result.expired.append(_describe_database(root, directory, removed=True))
            trash.delete_database(state_directory, directory.name)
        else:
            result.restorable.append(_describe_database(root, directory, removed=True))
    for data in sorted(state_directory.glob("databases/*/data")):
        result.databases.append(_describe_database(root, data.parent, removed=remove_databases))
        if remove_databases:
            directory = trash.remove_database(state_directory, data.parent.name)
            result.restorable.append(_describe_database(root, directory, removed=True))


def restore_databases(caller: Caller) -> GcResult:
    """Undo `gc --databases` for every database that has not been deleted from the trash."""
    result = GcResult([], [])
    for state_directory, root in _read_recorded_roots(caller).items():
        for directory in trash.list_removed(state_directory):
            if restored := trash.restore_database(state_directory, directory.name):
                result.restored.append(_describe_database(root, restored, removed=False))
    return result


def _describe_database(root: Path, directory: Path, *, removed: bool) -> OrphanedDatabase:
    data = directory / "data"
    byte_count = sum(file.lstat().st_size for file in data.rglob("*"))
    return OrphanedDatabase(str(root), directory.name.partition(".")[0], str(data), byte_count, removed)


def _list_user_entries(state_directory: Path) -> list[str]:
    """Name the entries of `state_directory`, apart from databases, that devkit cannot generate again."""
    return sorted(
        entry.name
        for entry in state_directory.iterdir()
        if entry.name not in (*_GENERATED_ENTRIES, "databases", "trash")
        and entry.suffix != ".lock"
        and (not entry.is_dir() or any(child.name != _MIGRATION_MARKER for child in entry.iterdir()))
    )
