"""The dashboard's lists of services and users."""

import msgspec
import psutil

from devkit.auth.modes import create_login_mode
from devkit.core import processes
from devkit.core.errors import DevkitError
from devkit.project import Project
from devkit.services import addresses, ports
from devkit.services.run import Run


class ServiceSummary(msgspec.Struct):
    name: str
    ok: bool
    state: str
    reason: str = ""
    fix: str | None = None
    url: str | None = None
    port: int | None = None


class UserList(msgspec.Struct):
    users: list[str]
    hint: str | None = None


def list_services(project: Project) -> list[ServiceSummary]:
    """Return each service's state from processes and sockets only. A request on each poll would fill its log."""
    service_addresses = addresses.get_addresses(project) if ports.read_lease(project.state_directory) else None
    summaries = []
    for name in project.config.services:
        state, reason = _get_run_state(Run(project.state_directory, name))
        summaries.append(service := ServiceSummary(name, state == "running", state, project.mask(reason)))
        if state not in ("running", "starting"):
            service.fix = "devkit ensure"
        if service_addresses and (url := service_addresses.get_display_url(name)):
            service.url, service.port = url if url.startswith("http") else None, service_addresses.get_port(name)
    return summaries


def _get_run_state(run: Run) -> tuple[str, str]:
    record = run.record
    if not record:
        return "stopped", ""
    if exit_reason := run.get_exit_reason():
        return "dead", exit_reason
    if any(processes.get_status(process) == psutil.STATUS_STOPPED for process in run.list_recorded_processes()):
        return "frozen", "was stopped by a signal"
    if not record.ready:
        return "starting", ""
    if any(listener.port == record.port for listener in record.listeners) and not run.find_listener(record.port):
        return "not listening", "it is reloading, or has crashed under its reloader"
    return "running", ""


def list_users(project: Project) -> UserList:
    """Return the users in `dev.users`, followed by those that the login command lists."""
    configured_users = project.config.dev.users
    try:
        app_users = create_login_mode(project).check_user(None)
    except DevkitError as error:
        return UserList(configured_users, f"{error.message.splitlines()[0]}. Next: {error.fix}")
    return UserList(
        list(dict.fromkeys([*configured_users, *app_users])), "List users under [dev] in devkit.toml to see them here."
    )
