"""Builds the result of an ensure, or its error, from the outcome of each service. Nothing here writes."""

from collections.abc import Iterable, Iterator, Mapping

import msgspec

from devkit.core.errors import ProjectError
from devkit.project import Project, config_sources
from devkit.project.config import DAEMON_NAME
from devkit.services import secrets
from devkit.services.addresses import Addresses
from devkit.services.environment import Environment
from devkit.services.plan import EnsureOptions
from devkit.services.results import EnsureResult, ServiceOutcome
from devkit.services.supervise import Outcome


def create_ensure_result(
    environment: Environment, options: EnsureOptions, outcomes: Mapping[str, Outcome], notes: Iterable[str] = ()
) -> EnsureResult:
    """Raise a ProjectError, with the result as its details, if any of `outcomes` is a failure."""
    project, addresses = environment.project, environment.addresses
    services = {
        name: ServiceOutcome(
            outcome.action,
            outcome.reason,
            addresses.runs[name].get_main_pid(),
            addresses.get_port(name),
            addresses.get_display_url(name),
        )
        for name, outcome in outcomes.items()
        if name != DAEMON_NAME
    }
    result = EnsureResult(
        url=addresses.get_main_url(),
        named_url=addresses.named_url,
        log=project.format_path(project.log_path),
        source=project.config_source,
        services=services,
        ports=addresses.list_ports(),
        notes=list(dict.fromkeys(_iterate_notes(environment, outcomes, notes))),
    )
    errors = [outcome.error for outcome in outcomes.values() if outcome.error and options.is_failure(outcome)]
    if not errors:
        return result
    lines = [error.message for error in errors]
    lines += [
        f"{name} was not started: it {each.reason}" for name, each in services.items() if each.action == "skipped"
    ]
    lines += [f"note: {note}" for note in result.notes]
    details = {key: value for key, value in msgspec.to_builtins(result).items() if key != "ok"}
    raise ProjectError(errors[0].code, "\n".join(lines), errors[0].fix, details)


def _iterate_notes(
    environment: Environment, outcomes: Mapping[str, Outcome], action_notes: Iterable[str]
) -> Iterator[str]:
    project = environment.project
    if project.config_source != config_sources.CONFIG_FILE:
        yield f"no {config_sources.CONFIG_FILE}; using {project.config_source}"
    yield from secrets.list_missing_file_notes(project)
    yield from action_notes
    yield from environment.list_override_notes()
    if any(outcome.action == "started" for outcome in outcomes.values()):
        yield from _iterate_unused_data_notes(project)
        yield from _iterate_front_service_notes(project)
    yield from _iterate_port_notes(environment.addresses, [name for name in outcomes if name != DAEMON_NAME])
    if outcomes[DAEMON_NAME].action == "restarted":
        components = "the proxy and browser" if project.front_service else "the browser"
        yield f"restarted {components}: {outcomes[DAEMON_NAME].reason}"


def _iterate_unused_data_notes(project: Project) -> Iterator[str]:
    configured = {(name, service.kind) for name, service in project.config.services.items()}
    for data_directory in project.state_directory.glob("databases/*/data"):
        name, _, kind = data_directory.parent.name.partition(".")
        if (name, kind) not in configured:
            yield f"the {kind} data of {name} is kept, and returns with a service of that name and kind"


def _iterate_front_service_notes(project: Project) -> Iterator[str]:
    apps = [name for name, service in project.config.services.items() if not service.kind]
    if apps and not project.front_service and project.config.front is not False:
        yield f'no service is known to serve pages; if {apps[0]} does, name it web or set front = "{apps[0]}"'


def _iterate_port_notes(addresses: Addresses, names: Iterable[str]) -> Iterator[str]:
    for name in names:
        port, leased_port = addresses.get_port(name), addresses.get_port(name, actual=False)
        if port != leased_port:
            holds_leased_port = addresses.runs[name].find_listener(leased_port, scan=False)
            relation = "serves its pages beside" if holds_leased_port else "did not take"
            yield f"{name} {relation} $PORT ({leased_port}); following it to {port}"
