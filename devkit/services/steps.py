"""`prepare` and `seed`. Each runs in a window of its own, so it is finished and counted even if ensure is killed."""

import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import msgspec

from devkit.core import storage
from devkit.core.errors import ProjectError
from devkit.core.log import reader
from devkit.project import Project
from devkit.project.config import DAEMON_NAME
from devkit.services import fingerprint, service_output
from devkit.services.database import Database
from devkit.services.environment import Environment
from devkit.services.run import Run
from devkit.services.service_spec import ServiceSpec
lazy from devkit.services.database_guard import DatabaseGuard, is_managed_django_migration


class _StepState(storage.VersionedStruct):
    prepared: str = ""
    seeded: bool = False
    guarded: bool = False  # `prepare` last ran under a devkit that has the database guard


def reset_steps(project: Project, name: str) -> None:
    """Make the service's steps due again."""
    _get_state_path(project, name).unlink(missing_ok=True)


def _get_state_path(project: Project, name: str) -> Path:
    """The file is beside the output of the steps, so that it is removed or copied with that."""
    if project.config.services[name].kind:
        return Database(project, name).directory / "steps.json"
    return project.root / f".amp/in/steps/{name}.json"


def list_due_steps(project: Project, spec: ServiceSpec) -> list[str]:
    """Return the names of the steps of `spec` that must run. This only reads."""
    service, due_steps = spec.settings, []
    if not (service.prepare or service.seed):
        return []
    state = _load_state(project, spec)
    if service.prepare:
        watched_files = fingerprint.digest_files(service.watch, spec.cwd, project.root)
        if state.prepared != _digest_prepare_inputs(spec, watched_files):
            due_steps.append("prepare")
    if service.seed and not state.seeded:
        due_steps.append("seed")
    return due_steps


def run_pending_steps(environment: Environment, spec: ServiceSpec, stop_event: threading.Event) -> list[str]:
    """Run the steps of `spec` that are due, and return their names. Hold the checkout's lock."""
    completed_steps = []
    for step in ("prepare", "prepare", "seed"):  # twice, for a migration that is added while the first one runs
        if step in list_due_steps(environment.project, spec):
            environment.project.context.cancellation.raise_if_cancelled()
            _run_and_record_step(environment, spec, step, stop_event)
            completed_steps.append(step)
    return list(dict.fromkeys(completed_steps))


def _load_state(project: Project, spec: ServiceSpec) -> _StepState:
    state = storage.load_struct(_get_state_path(project, spec.name), _StepState) or _StepState()
    if not state.guarded and is_managed_django_migration(spec.settings):
        state.prepared = ""  # it may have migrated another database, and running it again loses nothing
    return state


def _digest_prepare_inputs(spec: ServiceSpec, watched_files: dict[str, str]) -> str:
    return fingerprint.compute_digest(spec.settings.prepare, spec.settings.cwd, sorted(watched_files.items()))


def _run_and_record_step(environment: Environment, spec: ServiceSpec, step: str, stop_event: threading.Event) -> None:
    project, service, is_prepare = environment.project, spec.settings, step == "prepare"
    state = _load_state(project, spec)
    watched_files = fingerprint.digest_files(service.watch, spec.cwd, project.root)
    step_spec = msgspec.structs.replace(
        spec,
        name=f"{spec.name}.{step}",
        role="step",
        env=environment.get_step_environment(spec.name),
        fingerprint={"command": _digest_prepare_inputs(spec, watched_files) if is_prepare else ""},
        stop_command=None,
    )
    command = (service.prepare if is_prepare else service.seed) or ""
    guard = DatabaseGuard(environment, spec, step)
    step_spec = guard.wrap_command(step_spec, environment.expand_references(spec.name, command, command=True))
    with _lock_watched_files(project, spec):
        run = _run_step(project, step_spec, step, stop_event, guard)
        if is_prepare:
            # Files that are named without a wildcard are read again: `npm install` may rewrite the lock file.
            named_files = [pattern for pattern in service.watch if "*" not in pattern]
            watched_files |= fingerprint.digest_files(named_files, spec.cwd, project.root)
            state.prepared, state.guarded = _digest_prepare_inputs(spec, watched_files), True
        else:
            state.seeded = True
    storage.save_struct(_get_state_path(project, spec.name), state)
    run.stop()


@contextmanager
def _lock_watched_files(project: Project, spec: ServiceSpec) -> Iterator[None]:
    """Services that watch the same file install into the same directory, so their steps run one at a time."""
    watched = {os.path.normpath(base / pattern) for pattern in spec.settings.watch for base in (spec.cwd, project.root)}
    with ExitStack() as locks:
        for path in sorted(filter(os.path.exists, watched)):
            locks.enter_context(
                storage.lock_file(project.state_directory / "turns" / fingerprint.compute_digest(path), 86_400)
            )
        yield


def _run_step(project: Project, spec: ServiceSpec, step: str, stop_event: threading.Event, guard: DatabaseGuard) -> Run:
    """Return the run once it has succeeded. A run of the same command that a killed ensure left is taken over."""
    run = Run(project.state_directory, spec.name)
    status = run.read_status()
    is_same_command = run.record and run.record.fingerprint == spec.fingerprint
    if not (is_same_command and status and (status.exit == 0 or not run.get_exit_reason())):
        run.stop()
        guard.clear_report()
        project.append_log(DAEMON_NAME, f"running {step} of {spec.tag}")
        run.launch(project, spec)
    exit_reason = _wait_for_exit(project, spec, step, run, stop_event)
    status = run.read_status()
    succeeded = bool(status and status.exit == 0 and not status.closed)
    refusal_error = guard.find_refusal_error(step_succeeded=succeeded)
    if succeeded and not refusal_error:
        return run
    excerpt = reader.format_excerpt(_read_output(project, spec, run))
    run.stop()
    guard.clear_report()
    raise refusal_error or ProjectError(
        "prepare-failed" if step == "prepare" else "seed-failed",
        f"the {step} command of {spec.tag} {exit_reason}\n{excerpt or '  (no output)'}",
        f"fix that and run `devkit ensure`, which tries it again; `devkit logs --tag {spec.tag}` has the rest",
    )


def _wait_for_exit(project: Project, spec: ServiceSpec, step: str, run: Run, stop_event: threading.Event) -> str:
    """Return how `run` ended, or that it exceeded `prepare_timeout`."""
    start_time, last_report_seconds = time.monotonic(), 0.0
    while not (exit_reason := run.get_exit_reason()):
        elapsed = time.monotonic() - start_time
        if elapsed > spec.settings.prepare_timeout:
            return f"was still running after {elapsed:.0f} s (`prepare_timeout`)"
        if elapsed - last_report_seconds > (10 if elapsed > 4 else 2):
            last_report_seconds = elapsed
            message = f"{spec.tag}: {step} running for {elapsed:.0f} s"
            if lines := _read_output(project, spec, run):
                message += f": {lines[-1].text[:120]}"
                if elapsed > 10 and re.search(r"(\?|[\]):]) *$", lines[-1].text):
                    message += f" (if that is a question: devkit attach {spec.name})"
            project.context.report_progress(message)
        if stop_event.wait(min(0.005 + elapsed / 50, 0.1)):
            raise ProjectError("interrupted", f"stopped waiting for {spec.name}", "devkit ensure")
    return exit_reason


def _read_output(project: Project, spec: ServiceSpec, run: Run) -> list[reader.Line]:
    return service_output.read_recent_lines(project, spec.tag, run.record.cursor) if run.record else []
