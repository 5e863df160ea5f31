"""Compares a running service with the source on disk.

A snapshot is taken once a service is up, because its processes say what it can load. A file that is older than the
run has the content that the service read; a newer one counts as changed.
"""

import os
import shlex
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil

from devkit.core import processes, storage
from devkit.core.operating_system import query_process
from devkit.frameworks.descriptor import ReloadMode, Runtime
from devkit.project import Project
from devkit.services import fingerprint, reloaders, service_output, source_files
from devkit.services.reloaders import ProcessInfo
from devkit.services.run import Run, RunRecord
from devkit.services.source_files import SourceIndex, SourceScope

_STARTUP_SECONDS = 10  # in which a service with no port may still be running its launchers
_CLOCK_TOLERANCE_SECONDS = 0.3  # how early `_get_latest_start` can be
_RELOAD_DELAY_SECONDS = 2  # Django and Werkzeug poll once a second
_RELOADED_EXTENSIONS = {"py", "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "go", "rs", "rb", "cs"}

type FileVersion = tuple[int, int, str]  # ctime in nanoseconds, size, digest


class SourceSnapshot(storage.VersionedStruct):
    token: str  # of the run
    reload: bool | None  # the config's value
    scope: SourceScope  # of the processes that have no reloader
    restarting_scope: SourceScope  # of those that a reloader restarts
    files: dict[str, FileVersion]
    written_during_start: list[str]
    launcher_pids: list[int] | None  # the serving processes, while they may yet be replaced by the real ones
    template_reload_seconds: float = 0


def list_source_changes(project: Project, run: Run) -> tuple[str, ...]:
    """Return the reason why `run` has outdated source, or an empty tuple. This writes nothing."""
    if not (snapshot := _get_snapshot(project, run)[0]):
        return ()
    current = dict(source_files.scan_files(project.root, snapshot.scope))
    changed = [
        path for path, stat in current.items() if _has_changed(project.root, path, stat, snapshot.files.get(path))
    ]
    changed += [path for path in snapshot.files if path not in current]
    index = SourceIndex(project.root, snapshot.scope, current)
    loaded = (path for path in sorted(changed) if index.could_load(path, is_new=path not in snapshot.files))
    return tuple(fingerprint.describe_changes({}, {f"source {path}": "" for path in loaded}))


def has_unsaved_snapshot(project: Project, run: Run) -> bool:
    snapshot, is_stored = _get_snapshot(project, run)
    return snapshot is not None and not is_stored


def save_snapshot(project: Project, run: Run) -> None:
    """Store the snapshot of `run`, unless it is stored already. Hold the checkout's lock."""
    snapshot, is_stored = _get_snapshot(project, run)
    if snapshot and not is_stored:
        storage.save_struct(_get_snapshot_path(project, run), snapshot)


def wait_for_reloader(project: Project, run: Run, stop_event: threading.Event) -> None:
    """Wait until a reloader has reacted to an edit that was made a moment ago, since the old process still answers."""
    if not (snapshot := _get_snapshot(project, run)[0]):
        return
    scope, now = snapshot.restarting_scope, time.time()
    current = dict(source_files.scan_files(project.root, scope))
    recent = {path: stat.st_ctime for path, stat in current.items() if now - stat.st_ctime < _RELOAD_DELAY_SECONDS}
    index = SourceIndex(project.root, scope, current if recent else ())
    edited_at = deadline = 0.0
    for path, changed_at in recent.items():
        if (delay := _get_reload_delay(snapshot, path)) and index.could_load(path, is_new=False):
            edited_at, deadline = max(edited_at, changed_at), max(deadline, min(changed_at, now) + delay)
    while (
        time.time() < deadline
        and _get_latest_start(run, run.list_processes()) < edited_at
        and not stop_event.wait(0.02)
    ):
        pass


def _get_reload_delay(snapshot: SourceSnapshot, path: str) -> float:
    """Return the seconds that the reloader may take to notice an edit of `path`, or 0 if it ignores the file."""
    extension = source_files.get_extension(path)
    if extension in _RELOADED_EXTENSIONS or (
        extension == "json" and "javascript" in snapshot.restarting_scope.runtimes
    ):
        return _RELOAD_DELAY_SECONDS
    return snapshot.template_reload_seconds if extension in source_files.TEMPLATE_EXTENSIONS else 0


def _has_changed(root: Path, path: str, stat: os.stat_result, known: FileVersion | None) -> bool:
    if known is None:
        return True
    return known[:2] != (stat.st_ctime_ns, stat.st_size) and known[2] != fingerprint.digest_file(f"{root}/{path}")


def _get_snapshot_path(project: Project, run: Run) -> Path:
    """Outside the run's directory: the next run reuses the digests."""
    return project.state_directory / "sources" / f"{run.name}.json"


def _get_snapshot(project: Project, run: Run) -> tuple[SourceSnapshot | None, bool]:
    """Return the snapshot of a running service, and whether it is the stored one."""
    service, record = project.config.services.get(run.name), run.record
    if not service or service.kind or not record or not (record.ready or record.failed):
        return None, False
    stored = storage.load_struct(_get_snapshot_path(project, run), SourceSnapshot)
    is_current = stored is not None and (stored.token, stored.reload) == (record.token, service.reload)
    if stored and is_current and stored.launcher_pids is None:
        return stored, True
    tree = run.list_processes()
    infos = {info.pid: info for process in tree if (info := _read_process(process, record.start_time))}
    serving = reloaders.list_serving_processes(infos, {listener.pid for listener in record.listeners})
    serving_pids = sorted(process.pid for process in serving)
    if stored and is_current and stored.launcher_pids == serving_pids:
        return stored, True
    if not (serving or service.reload is False):
        return None, False
    scope, restarting_scope = _build_scopes(project, run, serving, infos)
    started_at = _get_latest_start(run, [process for process in tree if process.pid in serving_pids])
    scope, files, written_during_start = _read_versions(project.root, scope, record, started_at, stored)
    is_starting = not record.listeners and time.time() - record.start_time < _STARTUP_SECONDS
    launcher_pids = serving_pids if is_starting else None
    template_seconds = reloaders.get_template_reload_seconds(serving)
    return SourceSnapshot(
        record.token,
        service.reload,
        scope,
        restarting_scope,
        files,
        written_during_start,
        launcher_pids,
        template_seconds,
    ), False


def _read_process(process: psutil.Process, run_started_at: float) -> ProcessInfo | None:
    def query_attribute[T](method: Callable[[], T], default: T) -> T:
        with suppress(psutil.Error):
            return query_process(method)
        return default

    if not processes.is_alive(process):
        return None
    executable, is_built_by_run = query_attribute(process.exe, ""), False
    with suppress(OSError):
        is_built_by_run = os.stat(executable).st_mtime >= run_started_at
    return ProcessInfo(
        pid=process.pid,
        parent_pid=query_attribute(process.ppid, 0),
        argv=query_attribute(process.cmdline, []),
        executable=executable,
        cwd=query_attribute(process.cwd, ""),
        env=query_attribute(process.environ, {}),
        is_built_by_run=is_built_by_run,
    )


def _get_latest_start(run: Run, tree: Iterable[psutil.Process]) -> float:
    """Return when the newest process of `tree` started, a little early.

    psutil's start times can be off by a second on Linux, so they are taken relative to the runner's.
    """
    runner = processes.get_identities([process] if (process := run.find_runner()) else [])
    if not (runner and run.record):
        return 0
    return run.record.start_time + max(
        (started - runner[0][1] for _, started in processes.get_identities(tree)), default=0
    )


def _build_scopes(
    project: Project, run: Run, serving: list[ProcessInfo], tree: dict[int, ProcessInfo]
) -> tuple[SourceScope, SourceScope]:
    """Return the scope of the `serving` processes that have no reloader, and of those that a reloader restarts."""
    service = project.config.services[run.name]
    log_lines = service_output.read_recent_lines(project, run.name, run.record.cursor) if run.record else []
    announced_pids = reloaders.list_announced_reloaders(tree, (line.text for line in log_lines))
    groups: dict[ReloadMode | None, list[ProcessInfo]] = {None: [], "restart": [], "live": []}
    for process in serving:
        chain = reloaders.list_ancestors(process, tree)
        modes = ("restart" if each.pid in announced_pids else reloaders.get_reload_mode(each) for each in chain)
        mode = next(filter(None, modes), "live" if service.reload else None)
        groups[None if service.reload is False else mode].append(process)
    others = [each.cwd for name, each in project.config.services.items() if name != run.name and not each.kind]
    others += [os.path.join(project.root, process.cwd) for process in groups["live"]]
    base = SourceScope(
        cwd=_get_relative_path(project.root, service.cwd) or ".",
        other_service_directories=sorted(filter(None, {_get_relative_path(project.root, each) for each in others})),
    )
    scope = _build_scope(project.root, base, service.command or "", groups[None], tree)
    if service.reload is False and not scope.runtimes:  # as when a container runs the code
        scope = msgspec.structs.replace(scope, runtimes=["javascript", "python", "ruby", "php", "other"])
    return scope, _build_scope(project.root, base, "", groups["restart"], tree)


def _build_scope(
    root: Path, base: SourceScope, command: str, serving: list[ProcessInfo], tree: dict[int, ProcessInfo]
) -> SourceScope:
    runtimes: set[Runtime] = set()
    command_files, entry_files = set[str](), set[str]()
    for process in serving:
        chain = reloaders.list_ancestors(process, tree)
        commands = [command, *(" ".join(each.argv) for each in chain)]
        if runtime := reloaders.get_runtime(process, str(root), commands):
            runtimes.add(runtime)
        entry_files.update(_list_project_files(root, process.cwd, reloaders.list_entry_arguments(process)))
        for each in chain:
            command_files.update(_list_project_files(root, each.cwd, each.argv))
        with suppress(ValueError):  # a script that ends with `exec` is in no process's arguments
            command_files.update(_list_project_files(root, base.cwd, shlex.split(command)))
    return msgspec.structs.replace(
        base,
        runtimes=sorted(runtimes),
        command_files=sorted(command_files | entry_files),
        entry_files=sorted(entry_files),
    )


def _list_project_files(root: Path, cwd: str, arguments: Iterable[str]) -> list[str]:
    """Return those of `arguments` that are files of the project, apart from installed programs."""
    paths = (_get_relative_path(root, os.path.join(cwd, argument)) for argument in arguments)
    return [
        path
        for path in paths
        if path
        and os.path.isfile(root / path)
        and "node_modules" not in Path(path).parts
        and not (root / path).parent.with_name("pyvenv.cfg").exists()
    ]


def _get_relative_path(root: Path, path: str) -> str | None:
    relative = os.path.relpath(root / path, root)
    return None if relative.partition("/")[0] == ".." else relative


def _read_versions(
    root: Path, scope: SourceScope, record: RunRecord, process_started_at: float, stored: SourceSnapshot | None
) -> tuple[SourceScope, dict[str, FileVersion], list[str]]:
    """Return `scope` less its output directories, the files as the service read them, and those written since."""
    if scope.runtimes:
        scope = source_files.resolve_exclusions(root, scope)
    known = stored.files if stored else {}
    is_same_run = stored is not None and stored.token == record.token
    rewritten_at_each_start = set(stored.written_during_start if stored and not is_same_run else ())
    current = dict(source_files.scan_files(root, scope))
    index = SourceIndex(root, scope, current)
    files, written_during_start = {}, list(stored.written_during_start if stored and is_same_run else ())
    for path, stat in current.items():
        stamp = (stat.st_ctime_ns, stat.st_size)
        if path in known and (is_same_run or known[path][:2] == stamp):
            files[path] = known[path]
            continue
        if stat.st_ctime >= record.start_time:
            written_during_start.append(path)
            is_built = path in scope.entry_files or source_files.is_build_output(path, index.ignored_paths)
            is_built_before_serving = is_built and stat.st_ctime < process_started_at + _CLOCK_TOLERANCE_SECONDS
            if not (is_built_before_serving or path in rewritten_at_each_start):
                continue
        files[path] = (*stamp, fingerprint.digest_file(f"{root}/{path}"))
    return scope, files, written_during_start
