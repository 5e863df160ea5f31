"""Stops what a checkout runs. It needs no config, so it works when that is broken or the checkout is gone."""

import os
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from devkit.core import processes
from devkit.core.context import Caller
from devkit.core.errors import ProjectError
from devkit.core.log import writer
from devkit.project.checkout import LOG_FILE
from devkit.project.config import DAEMON_NAME
from devkit.services.lock import get_caller_run_name, lock_checkout
from devkit.services.run import Run, StopOutcome, list_runs, restore_run_directories


def stop_checkout(
    state_directory: Path, caller: Caller, names: Collection[str] = (), *, ignore_stop_command_errors: bool = False
) -> list[str]:
    """Stop the named runs, or all but the one that the caller is in. Returns those that were running."""

    def select_runs() -> list[Run]:
        if names:
            return [run for run in list_runs(state_directory) if run.name.partition(".")[0] in names]
        return list_runs(state_directory, exclude=[get_caller_run_name(state_directory, caller)])

    def terminate_starting_runs() -> None:
        """An ensure holds the lock while it waits for a service or a step, and releases it when that exits."""
        for run in select_runs():
            if run.record and run.record.role in ("service", "step") and not run.record.ready:
                processes.terminate_processes(run.scan_processes, 3)

    with lock_checkout(state_directory, caller, terminate_starting_runs):
        restore_run_directories(state_directory)
        outcomes = stop_runs(select_runs())
    stopped_names = [name for name, each in outcomes.items() if each.was_running]
    errors = "\n".join(each.stop_command_error for each in outcomes.values() if each.stop_command_error)
    with suppress(FileNotFoundError):
        if stopped_names and (root := read_checkout_root(state_directory)).is_dir():
            writer.append_lines(root / LOG_FILE, DAEMON_NAME, f"stopped {', '.join(stopped_names)}\n{errors}", str)
    if errors and not ignore_stop_command_errors:
        fix = "what it should have stopped may still be running; stop that yourself"
        raise ProjectError("stop-failed", errors, fix, {"stopped": stopped_names})
    return stopped_names


def stop_runs(runs: list[Run]) -> dict[str, StopOutcome]:
    """Stops databases last, so that apps can close their connections. A task keeps its exit status."""

    def stop_run(run: Run) -> StopOutcome:
        return run.stop(delete_record=not (run.record and run.record.role == "task"))

    databases = [run for run in runs if run.record and run.record.is_database]
    outcomes: dict[str, StopOutcome] = {}
    with ThreadPoolExecutor(32) as pool:
        for group in ([run for run in runs if run not in databases], databases):
            outcomes.update(zip((run.name for run in group), pool.map(stop_run, group), strict=True))
    return outcomes


def read_checkout_root(state_directory: Path) -> Path:
    """The checkout's last recorded root."""
    return Path(os.fsdecode((state_directory / "root").read_bytes()))
