"""Runs every `prepare` and `seed` that is due, without leaving a server running."""

import graphlib
import threading

from devkit.project import Project
from devkit.services import addresses, secrets, spec_builder, steps
from devkit.services.ensure import ensure_services
from devkit.services.environment import Environment
from devkit.services.lock import lock_checkout
from devkit.services.run import list_runs
from devkit.services.stop import stop_checkout


def prepare_services(project: Project) -> tuple[list[str], list[str]]:
    """Returns the prepared services and notes. Services that were already running are not stopped."""
    services = project.config.services
    order = graphlib.TopologicalSorter({name: each.needs for name, each in services.items()}).static_order()
    names = [name for name in order if services[name].kind or services[name].prepare or services[name].seed]
    if not names:
        return [], []
    with lock_checkout(project.state_directory, project.context):
        notes = secrets.provision_secrets(project, need_required=False)
    if missing_keys := secrets.list_missing_keys(project, project.config.required):
        # A machine is set up before any person's keys are on it.
        return [], [f"{', '.join(missing_keys)} has no value yet, so the first `devkit ensure` will migrate and seed"]
    initially_running = _list_running_services(project)
    try:
        for name in names:
            if dependencies := [name] if services[name].kind else services[name].needs:
                ensure_services(project, dependencies)
            if not services[name].kind and name not in initially_running:
                with lock_checkout(project.state_directory, project.context):
                    environment = Environment(addresses.get_addresses(project))
                    steps.run_pending_steps(
                        environment, spec_builder.build_command_spec(environment, name), threading.Event()
                    )
    finally:
        if started := _list_running_services(project) - initially_running:
            stop_checkout(project.state_directory, project.context, started)
    return names, notes


def _list_running_services(project: Project) -> set[str]:
    return {run.name.partition(".")[0] for run in list_runs(project.state_directory) if not run.get_exit_reason()}
