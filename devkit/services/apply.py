"""The applying half of ensure. It needs the checkout's lock.

A plan that was made without the lock may be out of date, so each action is planned again just before it is applied.
That also lets a service be observed after its dependencies are repaired, and keeps a slow one from delaying the others.
"""

import threading
from collections.abc import Iterable, Mapping
from functools import partial
from typing import assert_never

from devkit.core.errors import ProjectError
from devkit.ipc import client
from devkit.project import Project
from devkit.project.config import DAEMON_NAME
from devkit.services import addresses, internal_services, plan, secrets, source_snapshot, spec_builder, steps
from devkit.services.addresses import Addresses
from devkit.services.database import Database
from devkit.services.decide import ServiceObservation
from devkit.services.ensure_report import create_ensure_result
from devkit.services.environment import Environment
from devkit.services.plan import Action, CheckoutActionKind, EnsureOptions
from devkit.services.results import EnsureResult
from devkit.services.run import Run, restore_run_directories
from devkit.services.scheduling import map_in_dependency_order
from devkit.services.service_spec import ServiceSpec
from devkit.services.supervise import Outcome, apply_run_plan, handle_failed_start

# A round can reveal that another process took a port first, or that a referenced service uses another port or HTTPS.
_MAX_ROUNDS = 3
_LAUNCHED = ("started", "restarted")


class ServiceReconciler:
    """One ensure. `notes` are put first in its result."""

    def __init__(self, project: Project, options: EnsureOptions, notes: Iterable[str] = ()) -> None:
        self._project, self._options, self._notes = project, options, list(notes)
        self._names = options.list_services(project)
        self._runs = addresses.load_runs(project)

    def reconcile(self) -> EnsureResult:
        project = self._project
        for action in plan.iterate_checkout_actions(project, self._options, self._runs):
            project.context.cancellation.raise_if_cancelled()
            self._apply_checkout_action(action)
        project.add_git_excludes()
        environment, outcomes = self._apply_rounds()
        for name in self._names:  # one may have come up and exited while the others were starting
            run = self._runs[name]
            if outcomes[name].action in _LAUNCHED and (exit_reason := run.get_exit_reason()):
                spec = spec_builder.build_command_spec(environment, name)
                outcomes[name] = handle_failed_start(project, spec, run, ServiceObservation("dead", exit_reason))
        environment.addresses.write_ports_file()
        return create_ensure_result(environment, self._options, outcomes, self._notes)

    def _apply_checkout_action(self, action: Action[CheckoutActionKind]) -> None:
        project, name = self._project, action.target
        match action.kind:
            case "write-secrets":
                self._notes += secrets.provision_secrets(project)
            case "restore-runs":
                restore_run_directories(project.state_directory)
            case "discard-environment":
                Run(project.state_directory, name).discard_environment()
            case "stop-removed-service":
                if Run(project.state_directory, name).stop().was_running:
                    self._notes.append(f"stopped {name}, which is no longer in {project.config_source}")
            case "restart-worker":
                run_plan = internal_services.plan_worker(project, Run(project.state_directory, name))
                if run_plan and (outcome := apply_run_plan(project, run_plan)).action != "reused":
                    self._notes.append(f"{name}: {outcome.action} ({outcome.reason})")
            case "lease-ports":
                self._lease_addresses()
            case "create-password":
                Database(project, name).get_password()
            case _:
                assert_never(action.kind)

    def _lease_addresses(self) -> Addresses:
        leased, notes = addresses.lease_addresses(
            self._project, self._runs, strict=self._options.strict_port, may_move=self._options.may_restart
        )
        self._notes += notes
        return leased

    def _apply_rounds(self) -> tuple[Environment, dict[str, Outcome]]:
        """Apply every service until the addresses that their specs depend on are stable."""
        options, outcomes = self._options, dict[str, Outcome]()
        current = addresses.get_addresses(self._project, self._runs)
        for round_number in range(1, _MAX_ROUNDS + 1):
            inputs = self._get_address_inputs(current)
            current.write_ports_file()
            environment = Environment(current)
            apply_service = partial(self._apply_service, environment, options)
            for name, outcome in map_in_dependency_order(self._project, self._names, apply_service).items():
                if outcome.error or name not in outcomes or outcomes[name].action not in _LAUNCHED:
                    outcomes[name] = outcome
            if round_number == _MAX_ROUNDS or all(outcome.action == "reused" for outcome in outcomes.values()):
                break
            options = options._replace(force_restart=())
            current = self._lease_addresses()
            if self._get_address_inputs(current) == inputs:
                break
        return environment, outcomes

    def _get_address_inputs(self, current: Addresses) -> object:
        """Return the leased ports, and the addresses of the services that `${services.…}` refers to."""
        services = self._project.config.services
        referenced = {match[1].partition(".")[0] for name in self._names for match in services[name].list_references()}
        return current.lease.slots, {name: (current.get_port(name), current.get_url(name)) for name in referenced}

    def _apply_service(
        self,
        environment: Environment,
        options: EnsureOptions,
        name: str,
        dependency_outcomes: Mapping[str, Outcome],
        stop_event: threading.Event,
    ) -> Outcome:
        project = self._project
        if name == DAEMON_NAME and client.is_local_daemon(project.root):
            return Outcome("reused", "healthy")  # it cannot restart itself; the next client's ensure does
        if outcome := plan.find_skip_outcome(options, dependency_outcomes):
            return outcome
        spec = spec_builder.build_command_spec(environment, name)

        def run_steps_before_launch() -> ServiceSpec | None:
            if spec.settings.kind or not steps.run_pending_steps(environment, spec, stop_event):
                return None
            return spec_builder.build_command_spec(environment, name)  # a step may have changed a watched file

        try:
            outcome = apply_run_plan(
                project,
                plan.plan_service_run(environment, options, spec, stop_event),
                stop_event=stop_event,
                has_dependents=any(name in project.config.services[other].needs for other in self._names),
                before_launch=run_steps_before_launch,
            )
            source_snapshot.save_snapshot(project, self._runs[name])
            if plan.runs_steps_while_up(spec, outcome):
                if completed_steps := steps.run_pending_steps(environment, spec, stop_event):
                    self._notes.append(f"ran {' and '.join(completed_steps)} of {name}")
        except ProjectError as error:
            return plan.create_failed_outcome(error)
        return outcome
