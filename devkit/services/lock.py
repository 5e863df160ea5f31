"""One command at a time starts or stops a checkout's processes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from devkit.core import ownership, storage
from devkit.core.context import Caller
from devkit.core.errors import UsageError
from devkit.core.processes import RUN_MARKER_VARIABLE
from devkit.services.run import Run

_LOCK_TIMEOUT_SECONDS = 1800  # the holder may be in a long `prepare`


def get_caller_run_name(state_directory: Path, caller: Caller) -> str:
    """Return the name of the service, step or task that the caller is part of, if any."""
    run_directory = Path(caller.env.get(RUN_MARKER_VARIABLE, "/")).parent
    return run_directory.name if run_directory.parent == state_directory / "runs" else ""


@contextmanager
def lock_checkout(
    state_directory: Path, caller: Caller, on_contention: Callable[[], None] = lambda: None
) -> Iterator[None]:
    def report_contention() -> None:
        record = Run(state_directory, name).record if (name := get_caller_run_name(state_directory, caller)) else None
        if record and record.role in ("service", "step") and not record.ready:
            raise UsageError(
                "calls-itself",
                f"the command of {name} runs devkit, which is waiting for {name}",
                "make that command start the server itself",
            )
        caller.report_progress("waiting for another devkit command in this checkout")
        on_contention()

    with storage.lock_file(state_directory / "lock", _LOCK_TIMEOUT_SECONDS, report_contention):
        try:
            caller.cancellation.raise_if_cancelled()
            yield
        finally:
            ownership.restore_checkout_owner(caller.cwd)
