"""Plan and apply for one run. `plan_run` only reads; the other functions need the checkout's lock."""

import math
import threading
from collections.abc import Callable
from typing import Literal, NamedTuple

from devkit.core import processes
from devkit.core.errors import ProjectError
from devkit.core.log import reader
from devkit.project import Checkout
from devkit.project.config import DAEMON_NAME
from devkit.services.decide import Decision, ServiceObservation, decide_action
from devkit.services.observe import Observer
from devkit.services.run import Run
from devkit.services.service_spec import ServiceSpec
lazy from devkit.services.start_errors import create_page_error, create_start_error

# How long a plan that is made without the lock waits for a health check. Applying waits for the service's own timeouts.
PLAN_TIMEOUT_SECONDS = 1.0
_CRASH_LOOP_SECONDS = 5  # a run that exited sooner than this must outlast that time after its restart
_DEPENDENCY_MIN_UPTIME_SECONDS = 1.25  # before dependents start on a process that has no other health check


class Outcome(NamedTuple):
    action: Literal["started", "reused", "restarted", "failed", "skipped"]
    reason: str
    error: ProjectError | None = None


class RunPlan(NamedTuple):
    spec: ServiceSpec
    run: Run
    observation: ServiceObservation
    decision: Decision
    log_cursor: reader.Cursor  # the end of the log before the observation
    observer: Observer  # holds the ports that the run announced during the observation

    @property
    def has_work(self) -> bool:
        """False if applying would change nothing. A short timeout cannot tell a slow page or a rebuild from a fault."""
        if self.observation.state == "erroring":
            return self.observer.timed_out
        return self.observation != ("healthy", "healthy") or not (self.run.record and self.run.record.ready)


def plan_run(
    checkout: Checkout,
    spec: ServiceSpec,
    run: Run,
    *,
    stop_event: threading.Event | None = None,
    timeout: float = math.inf,
    may_restart: bool = True,
    force_restart: bool = False,
) -> RunPlan:
    """Observe `run` for at most `timeout` seconds, and decide how to make it match `spec`."""
    log_cursor = reader.get_end_cursor(checkout.log_path)
    observer = Observer(checkout, spec, run, stop_event, timeout)
    observation = ServiceObservation("stale", "asked for") if force_restart and run.record else observer.observe()
    return RunPlan(spec, run, observation, decide_action(observation, may_restart=may_restart), log_cursor, observer)


def create_reused_outcome(checkout: Checkout, plan: RunPlan) -> Outcome:
    """Return the outcome of a healthy or erroring run that is left as it is. This only reads."""
    error = None
    if plan.observation.state == "erroring":
        error = create_page_error(checkout, plan.spec, plan.run, plan.observation, plan.log_cursor)
    return Outcome("reused", plan.observation.reason, error)


def apply_run_plan(
    checkout: Checkout,
    plan: RunPlan,
    *,
    stop_event: threading.Event | None = None,
    has_dependents: bool = False,
    before_launch: Callable[[], ServiceSpec | None] = lambda: None,
) -> Outcome:
    """Carry out `plan`, which must have been made under the checkout's lock.

    `before_launch` runs once the old process has stopped, and may return a new spec.
    """
    spec, run, observation = plan.spec, plan.run, plan.observation
    if plan.decision == "reuse":
        _mark_ready(spec, run, plan.observer)
    if observation.state in ("healthy", "erroring"):
        return create_reused_outcome(checkout, plan)
    checkout.context.cancellation.raise_if_cancelled()
    if plan.decision == "report":
        message = f"{spec.name} was left as it is, but needs a restart: {observation.reason}"
        error = ProjectError("restart-needed", message, f"devkit restart {spec.name}")
        return Outcome("failed", observation.reason, error)
    min_uptime_seconds = _get_min_uptime(plan, has_dependents)
    log_cursor = plan.log_cursor
    if plan.decision != "await":
        _stop_previous_process(checkout, plan)
        spec = before_launch() or spec
        log_cursor = reader.get_end_cursor(checkout.log_path)
        run.launch(checkout, spec)
    observer = Observer(checkout, spec, run, stop_event)
    observer.health_checker.min_uptime_seconds = max(observer.health_checker.min_uptime_seconds, min_uptime_seconds)
    started = observer.wait_for_start()
    if started.state not in ("healthy", "erroring"):
        outcome = handle_failed_start(checkout, spec, run, started)
        _record_failed_start(checkout, run, started)
        return outcome
    _mark_ready(spec, run, observer)
    page_error = create_page_error(checkout, spec, run, started, log_cursor) if started.state == "erroring" else None
    if plan.decision == "restart":
        return Outcome("restarted", observation.reason, page_error)
    return Outcome("started", "was not running", page_error)


def handle_failed_start(checkout: Checkout, spec: ServiceSpec, run: Run, observation: ServiceObservation) -> Outcome:
    """Terminate the processes that a crashed service left behind, and return its outcome."""
    error = create_start_error(checkout, spec, run, observation)
    if observation.state == "dead" and spec.role == "service" and not spec.stop_command:
        status = run.read_status()
        has_live_reloader = not run.get_exit_reason() and status and status.exit is None  # it will load the fix
        if not has_live_reloader:
            processes.terminate_processes(run.scan_processes, 1)
    return Outcome("failed", observation.reason, error)


def _get_min_uptime(plan: RunPlan, has_dependents: bool) -> float:
    """Return how many seconds the new process must last to count as started."""
    seconds = _DEPENDENCY_MIN_UPTIME_SECONDS if has_dependents and plan.spec.health.kind == "process" else 0
    if plan.observation.state in ("dead", "stopped"):
        previous_uptime = plan.run.get_seconds_until_crash()
        if previous_uptime and previous_uptime < _CRASH_LOOP_SECONDS:
            return max(seconds, 1.5 * previous_uptime + 0.5)
    return seconds


def _stop_previous_process(checkout: Checkout, plan: RunPlan) -> None:
    checkout.add_git_excludes()
    if plan.decision == "restart":
        checkout.append_log(DAEMON_NAME, f"restarting {plan.spec.name}: {plan.observation.reason}")
    elif plan.spec.name != DAEMON_NAME:
        checkout.append_log(DAEMON_NAME, f"starting {plan.spec.name}")
    if stop_command_error := plan.run.stop().stop_command_error:
        checkout.append_log(DAEMON_NAME, stop_command_error)


def _record_failed_start(checkout: Checkout, run: Run, observation: ServiceObservation) -> None:
    if run.record:
        run.record.failed = True
        run.save_record()
    checkout.append_log(DAEMON_NAME, f"{run.name} failed to start: {observation.reason}")
    run.discard_environment()


def _mark_ready(spec: ServiceSpec, run: Run, observer: Observer) -> None:
    if not (record := run.record):
        return
    if not record.ready:
        record.process_identities = processes.get_identities(run.list_processes())
        if record.port and not run.find_listener(record.port, scan=False):
            run.scan_listeners()
            if spec.health.kind in ("log", "command") and not run.find_listener(record.port, scan=False):
                observer.health_checker.port_resolver.adopt_announced_port(record, immediately=True)
        record.ready = True
    run.save_record()
