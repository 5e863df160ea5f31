"""Runs checks concurrently. An exception or a timeout in one task becomes a failed check, and spares the others."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from contextvars import copy_context
from typing import NamedTuple

from devkit.core.cancellation import CommandCancelled
from devkit.core.errors import translate_error
from devkit.diagnostics.report import Diagnosis

_GRACE_SECONDS = 5  # for a task to end its own subprocess and report that


class CheckTask(NamedTuple):
    name: str  # of the failed check, if `run` raises or exceeds `timeout`
    run: Callable[[], Iterable[Diagnosis]]
    timeout: float


def run_checks(tasks: Sequence[CheckTask]) -> list[Diagnosis]:
    """The checks of all `tasks`, in their order."""
    started_at, futures = time.monotonic(), [_start_task(task) for task in tasks]
    checks = []
    for task, future in zip(tasks, futures, strict=True):
        try:
            checks += future.result(max(0, started_at + task.timeout + _GRACE_SECONDS - time.monotonic()))
        except TimeoutError:
            checks.append(Diagnosis.from_failure(task.name, f"gave no answer in {task.timeout:g} s", "devkit doctor"))
    return checks


def _start_task(task: CheckTask) -> Future[list[Diagnosis]]:
    future: Future[list[Diagnosis]] = Future()

    def run_task() -> None:
        try:
            future.set_result(list(task.run()))
        except CommandCancelled as cancellation:  # ends the command, and is not the check's failure
            future.set_exception(cancellation)
        except Exception as error:
            future.set_result([Diagnosis.from_error(task.name, translate_error(error))])

    # An executor would join its threads at exit, and so wait for a task that hangs.
    threading.Thread(target=copy_context().run, args=[run_task], daemon=True).start()
    return future
