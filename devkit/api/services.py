"""Start, inspect and stop a checkout's services."""

import shlex
import shutil
from collections.abc import Sequence

from devkit.core import storage, subprocesses
from devkit.core.context import Caller, Names, OptionalPath, flatten_names
from devkit.core.errors import UsageError
from devkit.core.masking.masker import Masker
from devkit.project import Checkout, Project
from devkit.project.config import DAEMON_NAME
from devkit.services.results import (
    AllStatusResult,
    EnsureResult,
    EnvResult,
    GcResult,
    StatusResult,
    StopResult,
    TaskResult,
    UrlResult,
)
lazy from devkit.services import addresses, checkouts, inherited_env, secrets, steps, tasks
lazy from devkit.services.apply import ServiceReconciler
lazy from devkit.services.database import Database, find_server
lazy from devkit.services.ensure import plan_and_apply
lazy from devkit.services.environment import Environment, build_environment
lazy from devkit.services.lock import lock_checkout
lazy from devkit.services.pending_operation import PendingOperation
lazy from devkit.services.plan import EnsureOptions
lazy from devkit.services.run import list_runs
lazy from devkit.services.status import get_status, list_active_services
lazy from devkit.services.stop import stop_checkout, stop_runs

__all__ = [
    "AllStatusResult",
    "EnsureResult",
    "EnvResult",
    "GcResult",
    "StatusResult",
    "StopResult",
    "TaskResult",
    "UrlResult",
    "ensure",
    "env",
    "exec_env",
    "gc",
    "reset",
    "restart",
    "status",
    "status_all",
    "stop",
    "stop_all",
    "task",
    "url",
]


def ensure(
    *services: Names, strict_port: bool = False, no_restart: bool = False, cwd: OptionalPath = None
) -> EnsureResult:
    """Reuse, restart or start the named services (or all) and those they need, until everything answers."""
    return prepare_ensure(flatten_names(services), strict_port=strict_port, no_restart=no_restart, cwd=cwd).complete()


def prepare_ensure(
    names: Sequence[str], *, strict_port: bool, no_restart: bool, cwd: OptionalPath = None
) -> PendingOperation[EnsureResult]:
    project = Project.load(cwd)
    project.validate_service_names(names)
    return PendingOperation(
        project, EnsureOptions(names, strict_port, may_restart=not no_restart), lambda result: result
    )


def restart(*services: Names, cwd: OptionalPath = None) -> EnsureResult:
    """Restart the named services, or all. The name `devkit` restarts the proxy and the browser."""
    project = Project.load(cwd)
    names = flatten_names(services) or list(project.config.services)
    project.validate_service_names(name for name in names if name != DAEMON_NAME)
    return plan_and_apply(project, EnsureOptions(names, force_restart=names))


def reset(service: str, *, cwd: OptionalPath = None) -> EnsureResult:
    """Drop a managed database, then start, prepare and seed it again. Running services that need it restart."""
    project = Project.load(cwd)
    project.validate_service_names([service])
    config = project.config
    if not config.services[service].kind:
        raise UsageError("not-a-database", f"{service} is not a managed database", f"devkit restart {service}")
    with lock_checkout(project.state_directory, project.context):
        # Whatever would stop the database from starting again must fail before anything is dropped.
        notes = secrets.provision_secrets(project)
        database = Database(project, service)
        find_server(database.kind, project.context.env)
        database.restore_from_trash()  # otherwise the start below would restore the data
        running = [name for name in list_active_services(project) if service in config.list_with_dependencies([name])]
        stop_runs([run for run in list_runs(project.state_directory) if run.name.partition(".")[0] == service])
        # In this order, a reset that is killed halfway leaves either all of the data or none.
        dropped = database.directory / "dropped"
        shutil.rmtree(dropped, ignore_errors=True)
        for name, other in config.services.items():  # an app may do the migrating and seeding itself
            if name == service or (service in other.needs and database.kind == "postgres" and not other.kind):
                steps.reset_steps(project, name)
        if database.data_directory.exists():
            database.data_directory.rename(dropped)
            shutil.rmtree(dropped)
        options = EnsureOptions([service, *running], force_restart=running)
        return ServiceReconciler(project, options, [*notes, f"dropped the data of {service}"]).reconcile()


def status(*, cwd: OptionalPath = None) -> StatusResult:
    return get_status(Project.load(cwd))


def status_all() -> AllStatusResult:
    """The status of every checkout of this user."""
    return checkouts.get_all_statuses(Caller.get_current())


def stop(*services: Names, cwd: OptionalPath = None) -> StopResult:
    """Stop the named services or tasks; with no names, all that this checkout runs. Data and ports are kept."""
    checkout, names = Checkout.discover(cwd), flatten_names(services)
    running = {run.name for run in list_runs(checkout.state_directory)}
    if not running or not running.issuperset(names):
        Project.load(cwd).validate_service_names(name for name in names if name not in (*running, DAEMON_NAME))
    return StopResult(stop_checkout(checkout.state_directory, checkout.context, names))


def stop_all() -> StopResult:
    """Stop what every checkout of this user runs."""
    return checkouts.stop_all(Caller.get_current())


def gc(*, databases: bool = False, restore: bool = False) -> GcResult:
    """End the processes and leases of deleted checkouts. Their agent threads and databases are kept.

    `databases` moves those databases to the trash for 14 days. `restore` moves them back, and does nothing else.
    """
    if databases and restore:
        raise UsageError("bad-usage", "--restore undoes --databases: pass only one of them", "devkit gc --restore")
    if restore:
        return checkouts.restore_databases(Caller.get_current())
    return checkouts.collect_garbage(Caller.get_current(), databases)


def url(service: str | None = None, *, cwd: OptionalPath = None) -> UrlResult:
    """The URL that a browser should use. This starts nothing."""
    project = Project.load(cwd)
    project.validate_service_names([service] if service else [])
    current = addresses.get_addresses(project)
    if not (service_url := current.get_url(service) if service else current.get_main_url()):
        raise UsageError("no-url", "no service of this project serves pages", "devkit url SERVICE")
    return UrlResult(service_url)


def env(*, cwd: OptionalPath = None) -> EnvResult:
    """Ports and URLs. The export of a database's URL reads it from a private file, so no password is shown."""
    environment = Environment(addresses.get_addresses(Project.load(cwd)))
    values = environment.get_provided_variables(None)
    values |= inherited_env.create_given_marker(values)
    exports = {key: shlex.quote(value) for key, value in values.items()}
    for key, name in environment.database_variables.items():
        storage.write_atomically(file := Database(environment.project, name).directory / "url", values[key].encode())
        exports[key] = f'"$(cat {shlex.quote(str(file))})"'
    mask = Masker()
    return EnvResult({k: mask(v) for k, v in values.items()}, [f"export {k}={v}" for k, v in exports.items()])


def exec_env(*, cwd: OptionalPath = None, command: str = "") -> dict[str, str]:
    """The whole environment of `devkit exec`, secrets included, to pass to a subprocess.

    With `command`, the shell command that will run, env files that it loads itself are left to it.
    """
    project = Project.load(cwd)
    if secrets.list_missing_keys(project, project.config.secrets):
        with lock_checkout(project.state_directory, project.context):
            secrets.provision_secrets(project, need_required=False)
    return build_environment(project, None, command)


def task(
    name: str, command: Sequence[str] | str = (), *, wait: bool = False, timeout: float = 3600, cwd: OptionalPath = None
) -> TaskResult:
    """Start `command` in a window of its own; with no command, report on the task. One string is run by a shell."""
    project = Project.load(cwd)
    if command:
        if name in project.config.services:
            raise UsageError("bad-task", f"{name} is the name of a service", "give the task another name")
        words = [command] if isinstance(command, str) else list(command)
        variables = exec_env(cwd=cwd, command=words[0] if len(words) == 1 else shlex.join(words))
        tasks.start_task(
            project, name, subprocesses.build_shell_argv(words[0]) if len(words) == 1 else words, variables
        )
    return tasks.get_task_result(project, name, timeout if wait else None)
