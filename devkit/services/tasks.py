"""Tasks: long commands, each in its own window. An exit status is kept until a task of that name runs again."""

import time
from collections.abc import Mapping

from devkit.core import storage
from devkit.core.errors import ProjectError, UsageError, find_closest_match
from devkit.core.log import reader
from devkit.core.masking.masker import collect_secret_values
from devkit.project import Checkout, schema
from devkit.project.config import is_reserved_name
from devkit.services import fingerprint
from devkit.services.results import TaskResult
from devkit.services.run import Run, list_runs
from devkit.services.service_spec import ServiceSpec

_PROGRESS_INTERVAL_SECONDS = 15


def start_task(checkout: Checkout, name: str, argv: list[str], env: Mapping[str, str]) -> None:
    """Idempotent: does nothing if the task `name` is already running `argv`."""
    if not schema.SERVICE_NAME.fullmatch(name) or name.lower() == "server" or is_reserved_name(name):
        raise UsageError("bad-task", f"{name!r} cannot name a task", "use letters, digits, - and _, as in `build`")
    task_fingerprint = {"command": fingerprint.compute_digest(argv, str(checkout.context.cwd))}
    with storage.lock_file(checkout.state_directory / "tasks.lock", 60):
        run = Run(checkout.state_directory, name)
        if run.record and run.record.role != "task":
            raise UsageError("bad-task", f"{name} is the name of a service", "give the task another name")
        if run.record and not run.get_exit_reason():
            if run.record.fingerprint == task_fingerprint:
                return
            raise UsageError("task-running", f"task {name} is running another command", f"devkit stop {name}")
        run.stop()
        checkout.add_git_excludes()
        log = _get_log_file(name)
        storage.write_atomically(checkout.root / log, b"")
        (checkout.root / f"{log}.1").unlink(missing_ok=True)
        secrets = frozenset(collect_secret_values(env))
        cwd = checkout.context.cwd
        run.launch(
            checkout,
            ServiceSpec(
                name=name,
                role="task",
                argv=argv,
                cwd=cwd,
                env=env,
                fingerprint=task_fingerprint,
                log=log,
                secrets=secrets,
            ),
        )


def get_task_result(checkout: Checkout, name: str, wait: float | None = None) -> TaskResult:
    """The state of the task `name`. With `wait`, first wait up to that many seconds for it to exit."""
    tasks = {run.name: run for run in list_runs(checkout.state_directory) if run.record and run.record.role == "task"}
    if not (run := tasks.get(name)):
        hint = f"; the nearest is {find_closest_match(name, tasks)!r}" if tasks else ""
        raise UsageError("unknown-task", f"there is no task {name!r}{hint}", f"devkit task {name} -- COMMAND")
    if wait is not None:
        _wait_for_exit(checkout, run, wait)
    has_exited = wait is not None or bool(run.get_exit_reason())
    for task in tasks.values():
        task.discard_environment()
    status = run.read_status()
    exit_code = status.exit if status else None
    if exit_code and exit_code < 0:
        exit_code = 128 - exit_code  # as a shell reports a signal
    log_path = checkout.root / _get_log_file(name)
    lines = [line.text[:300] for line in reader.read_lines(log_path, max_bytes=200_000)[0][-20:]]
    log = checkout.format_path(log_path)
    if not has_exited:
        return TaskResult(name, "running", exit_code, run.get_main_pid(), log, lines)
    has_succeeded = bool(status and status.exit == 0 and not status.closed)
    return TaskResult(name, "finished" if has_succeeded else "failed", exit_code, None, log, lines, ok=has_succeeded)


def _wait_for_exit(checkout: Checkout, run: Run, timeout: float) -> None:
    start_time, elapsed_at_progress = time.monotonic(), 0.0
    while not run.get_exit_reason():
        elapsed_seconds = time.monotonic() - start_time
        if elapsed_seconds > timeout:
            message = f"{run.name} is still running after {timeout:g} s"
            raise ProjectError("task-timeout", message, f"devkit task {run.name} --wait")
        if elapsed_seconds - elapsed_at_progress > _PROGRESS_INTERVAL_SECONDS:
            elapsed_at_progress = elapsed_seconds
            checkout.context.report_progress(f"{run.name}: running for {elapsed_seconds:.0f} s")
        checkout.context.cancellation.sleep(min(0.005 + elapsed_seconds / 50, 0.2))


def _get_log_file(name: str) -> str:
    """Relative to the checkout's root."""
    return f".amp/in/{name}.log"
