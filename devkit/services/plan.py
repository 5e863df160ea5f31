"""The planning half of ensure: observes a checkout and lists the actions that it needs. Nothing here writes."""

import math
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Literal, NamedTuple

from devkit.core import processes
from devkit.core.errors import ProjectError
from devkit.project import Project
from devkit.project.config import DAEMON_NAME
from devkit.services import addresses, internal_services, procfile_guard, secrets, source_snapshot, spec_builder, steps
from devkit.services.addresses import Runs
from devkit.services.database import Database
from devkit.services.decide import Decision, ServiceObservation
from devkit.services.environment import Environment
from devkit.services.run import list_runs
from devkit.services.scheduling import map_in_dependency_order
from devkit.services.service_spec import ServiceSpec
from devkit.services.supervise import PLAN_TIMEOUT_SECONDS, Outcome, RunPlan, create_reused_outcome, plan_run

CheckoutActionKind = Literal[
    "write-secrets",
    "restore-runs",
    "discard-environment",
    "stop-removed-service",
    "restart-worker",
    "lease-ports",
    "create-password",
]
# `observe` stands for a decision that needs an earlier action to be applied, or a longer timeout.
ActionKind = CheckoutActionKind | Decision | Literal["observe", "save-snapshot", "run-steps", "write-ports-file"]
# Until these are applied, the spec of a service cannot be built.
_PREREQUISITES = ("write-secrets", "restore-runs", "lease-ports", "create-password")


class EnsureOptions(NamedTuple):
    names: Sequence[str] = ()  # empty means every service
    strict_port: bool = False
    may_restart: bool = True
    # For a caller that loads a page next: a server whose `/` gives 5xx counts as up, and reloaders are waited for.
    allow_5xx: bool = False
    force_restart: Collection[str] = ()  # names to restart in any state

    def list_services(self, project: Project) -> list[str]:
        """Return the selected services and those that they need. `names` may also hold the daemon's name."""
        names = [name for name in self.names or project.config.services if name != DAEMON_NAME]
        return project.config.list_with_dependencies(names)

    def is_failure(self, outcome: Outcome) -> bool:
        return outcome.action in ("failed", "skipped") or bool(outcome.error and not self.allow_5xx)


class Action[Kind: str](NamedTuple):
    kind: Kind
    target: str = ""  # the name of a run; empty for the checkout
    reason: str = ""


class EnsurePlan(NamedTuple):
    project: Project
    options: EnsureOptions
    actions: list[Action[ActionKind]]  # empty if the checkout needs no change
    observations: dict[str, ServiceObservation]  # of the runs that could be observed
    outcomes: dict[str, Outcome]  # of the runs that need no action
    environment: Environment | None  # None while a prerequisite is among `actions`


class _ServicePlan(NamedTuple):
    """Has either an `action` or an `outcome`."""

    observation: ServiceObservation | None = None
    action: Action[ActionKind] | None = None
    outcome: Outcome | None = None


def plan_ensure(project: Project, options: EnsureOptions, timeout: float = PLAN_TIMEOUT_SECONDS) -> EnsurePlan:
    """Observe each selected service once, for at most `timeout` seconds. This takes no lock."""
    runs, names = addresses.load_runs(project), options.list_services(project)
    actions: list[Action[ActionKind]] = [Action(*each) for each in iterate_checkout_actions(project, options, runs)]
    if any(action.kind in _PREREQUISITES for action in actions):
        actions += [_create_deferred_action(runs, name) for name in (*names, DAEMON_NAME)]
        return EnsurePlan(project, options, actions, {}, {}, None)
    environment = Environment(addresses.get_addresses(project, runs))
    plans = map_in_dependency_order(project, names, partial(_plan_service, environment, options, timeout))
    actions += [plan.action for plan in plans.values() if plan.action]
    if environment.addresses.is_ports_file_outdated():
        actions.append(Action("write-ports-file"))
    observations = {name: plan.observation for name, plan in plans.items() if plan.observation}
    outcomes = {name: plan.outcome for name, plan in plans.items() if plan.outcome}
    return EnsurePlan(project, options, actions, observations, outcomes, environment)


def iterate_checkout_actions(
    project: Project, options: EnsureOptions, runs: Runs
) -> Iterator[Action[CheckoutActionKind]]:
    """Yield the actions that precede those of the services. Each check sees the effect of actions applied so far."""
    procfile_guard.check_migrations(project)
    secrets_plan = secrets.plan_secrets(project)
    if secrets_plan.has_work:
        yield Action("write-secrets")
    else:
        secrets.check_required_keys(project, secrets_plan)
    if not all(runs[name].directory.exists() for name in (*options.list_services(project), DAEMON_NAME)):
        runs_directory = project.state_directory / "runs"
        if not all((runs_directory / name).exists() for name in processes.find_run_names(str(runs_directory))):
            yield Action("restore-runs", reason="a running process has no record")
    yield from _iterate_unlisted_run_actions(project, options, runs)
    if addresses.needs_lease(project, runs, strict=options.strict_port, may_move=options.may_restart):
        yield Action("lease-ports")
    for name, service in project.config.services.items():
        if service.kind and not Database(project, name).read_password():
            yield Action("create-password", name)


def _iterate_unlisted_run_actions(
    project: Project, options: EnsureOptions, runs: Runs
) -> Iterator[Action[CheckoutActionKind]]:
    """Yield the actions for runs other than `runs`: tasks, steps, workers and services that left the config."""
    for run in list_runs(project.state_directory, exclude=runs):
        if run.has_discardable_environment():
            yield Action("discard-environment", run.name)
        role = run.record and run.record.role
        if role in ("service", "step") and run.name.partition(".")[0] not in runs and options.may_restart:
            yield Action("stop-removed-service", run.name)
        elif role == "worker" and (plan := internal_services.plan_worker(project, run)) and plan.has_work:
            yield Action("restart-worker", run.name, plan.observation.reason)


def plan_service_run(
    environment: Environment,
    options: EnsureOptions,
    spec: ServiceSpec,
    stop_event: threading.Event,
    timeout: float = math.inf,
) -> RunPlan:
    """Plan the run of the service or the daemon whose command spec is `spec`."""
    project, run = environment.project, environment.addresses.runs[spec.name]
    if options.allow_5xx:
        source_snapshot.wait_for_reloader(project, run, stop_event)
    return plan_run(
        project,
        spec_builder.build_server_spec(environment, spec),
        run,
        stop_event=stop_event,
        timeout=timeout,
        may_restart=options.may_restart or spec.name == DAEMON_NAME,
        force_restart=spec.name in options.force_restart,
    )


def find_skip_outcome(options: EnsureOptions, dependency_outcomes: Mapping[str, Outcome]) -> Outcome | None:
    """Return the outcome of a service if one of its dependencies failed."""
    failed = [name for name, outcome in dependency_outcomes.items() if options.is_failure(outcome)]
    return Outcome("skipped", f"needs {', '.join(failed)}, which failed") if failed else None


def create_failed_outcome(error: ProjectError) -> Outcome:
    return Outcome("failed", error.message.partition("\n")[0], error)


def runs_steps_while_up(spec: ServiceSpec, outcome: Outcome) -> bool:
    """Whether due steps run against the live process: a database's always do, and so does a reused service's seed."""
    return not outcome.error and bool(spec.settings.kind or (spec.settings.seed and outcome.action == "reused"))


def _plan_service(
    environment: Environment,
    options: EnsureOptions,
    timeout: float,
    name: str,
    dependency_plans: Mapping[str, _ServicePlan],
    stop_event: threading.Event,
) -> _ServicePlan:
    dependency_outcomes = {each: plan.outcome for each, plan in dependency_plans.items() if plan.outcome}
    if len(dependency_outcomes) < len(dependency_plans):
        return _ServicePlan(action=_create_deferred_action(environment.addresses.runs, name))
    if outcome := find_skip_outcome(options, dependency_outcomes):
        return _ServicePlan(outcome=outcome)
    project, spec = environment.project, spec_builder.build_command_spec(environment, name)
    try:
        plan = plan_service_run(environment, options, spec, stop_event, timeout)
    except ProjectError as error:
        return _ServicePlan(outcome=create_failed_outcome(error))
    observation = plan.observation
    if plan.has_work:
        is_conclusive = plan.decision != "reuse" and not plan.observer.timed_out
        return _ServicePlan(
            observation, Action(plan.decision if is_conclusive else "observe", name, observation.reason)
        )
    if source_snapshot.has_unsaved_snapshot(project, plan.run):
        return _ServicePlan(observation, Action("save-snapshot", name))
    outcome = create_reused_outcome(project, plan)
    if runs_steps_while_up(spec, outcome) and (due_steps := steps.list_due_steps(project, spec)):
        return _ServicePlan(observation, Action("run-steps", name, " and ".join(due_steps)))
    return _ServicePlan(observation, outcome=outcome)


def _create_deferred_action(runs: Runs, name: str) -> Action[ActionKind]:
    if runs[name].directory.exists():
        return Action("observe", name, "depends on an earlier action")
    return Action("start", name, "not running")
