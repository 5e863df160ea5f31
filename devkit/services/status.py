"""Reports the state of each run, and starts or stops none."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from devkit.core.errors import ProjectError
from devkit.core.log import reader
from devkit.project import Checkout, Project
from devkit.project.config import DAEMON_NAME
from devkit.services import addresses, ports, service_output, spec_builder
from devkit.services.decide import ServiceObservation
from devkit.services.environment import Environment
from devkit.services.lock import lock_checkout
from devkit.services.observe import Observer
from devkit.services.results import ServiceState, StatusResult
from devkit.services.run import Run, list_runs

_OBSERVATION_TIMEOUT_SECONDS = 2.0


def get_status(project: Project) -> StatusResult:
    names = [*project.config.services, DAEMON_NAME]
    states = dict.fromkeys(names, ServiceState("stopped", "not running"))
    url = named_url = None
    if ports.read_lease(project.state_directory):
        environment = Environment(addresses.get_addresses(project))
        url, named_url = environment.addresses.get_main_url(), environment.addresses.named_url
        get_state = partial(_get_service_state, environment)
        has_records = any(run.record for run in environment.addresses.runs.values())
        with ThreadPoolExecutor(len(names)) as pool:
            states = dict(zip(names, (pool.map if has_records else map)(get_state, names), strict=True))
    unlisted = get_run_statuses(project, list_runs(project.state_directory, exclude=names))
    own = {DAEMON_NAME: states.pop(DAEMON_NAME)} | unlisted.own
    return StatusResult(str(project.root), url, states | unlisted.services, own, unlisted.tasks, named_url)


def _get_service_state(environment: Environment, name: str) -> ServiceState:
    current, run = environment.addresses, environment.addresses.runs[name]
    observation = ServiceObservation("stopped", "not running")
    if run.directory.exists():
        spec = spec_builder.build_server_spec(environment, spec_builder.build_command_spec(environment, name))
        observation = Observer(environment.project, spec, run, timeout=_OBSERVATION_TIMEOUT_SECONDS).observe()
    pid = None if run.get_exit_reason() else run.get_main_pid()
    if name == DAEMON_NAME:
        return ServiceState(*observation, pid, None, current.url)
    return ServiceState(*observation, pid, current.get_port(name), current.get_display_url(name))


def get_run_statuses(checkout: Checkout, runs: list[Run]) -> StatusResult:
    """Report only whether each of `runs` is running: there is no config to compare them with."""
    result = StatusResult(str(checkout.root), None, {}, {}, {})
    for run in runs:
        if run.record:
            group = {"task": result.tasks, "kept": result.own, "worker": result.own}.get(
                run.record.role, result.services
            )
            exit_reason = run.get_exit_reason()
            final_state = "finished" if run.record.role == "task" else "dead"
            group[run.name] = (
                ServiceState(final_state, exit_reason)
                if exit_reason
                else ServiceState("running", "", run.get_main_pid())
            )
    return result


def list_active_services(project: Project) -> list[str]:
    """Return the services that were running and have not been stopped on purpose."""
    return [name for name in project.config.services if (project.state_directory / "runs" / name).exists()]


def check_still_running(project: Project) -> bool:
    """Return False once everything has been stopped on purpose. Raise if a service has died."""

    def list_dead_runs() -> list[Run]:
        return [run for run in addresses.load_runs(project).values() if run.record and run.get_exit_reason()]

    if list_active_services(project) and not list_dead_runs():
        return True
    with lock_checkout(project.state_directory, project.context):  # another command may be restarting it
        for run in list_dead_runs():
            excerpt = reader.format_excerpt(
                service_output.read_recent_lines(
                    project, run.name, run.record.cursor if run.record else reader.Cursor()
                )
            )
            raise ProjectError(
                "service-crashed", f"{run.name} {run.get_exit_reason()}\n{excerpt}", f"devkit logs --tag {run.name}"
            )
        return bool(list_active_services(project))
