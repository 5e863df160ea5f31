"""Builds the spec of each service and of the daemon from the config."""

import signal
import sys
from collections.abc import Callable
from pathlib import Path

import msgspec

from devkit.core import paths, subprocesses
from devkit.core.errors import UsageError
from devkit.core.masking.masker import collect_secret_values
from devkit.ipc import client
from devkit.project import Project, envfile
from devkit.project.checkout import FRAMEWORK_ENV_FILES
from devkit.project.config import DAEMON_NAME, HealthConfig
from devkit.services import fingerprint, source_snapshot
from devkit.services.database import Database
from devkit.services.environment import Environment
from devkit.services.internal_services import build_internal_spec
from devkit.services.service_spec import HealthCheck, ServiceSpec

# Raise this when a pane that an earlier devkit started would mask less than a new one: its service then restarts.
_RUNNER_VERSION = "2"


def build_command_spec(environment: Environment, name: str) -> ServiceSpec:
    """Return how the configured commands of `name` run. For a database, those are only `prepare` and `seed`."""
    if name == DAEMON_NAME:
        return _build_daemon_spec(environment)
    project, addresses = environment.project, environment.addresses
    service = project.config.services[name]
    cwd = project.root / service.cwd
    if not cwd.is_dir():
        raise UsageError(
            "bad-config",
            f"{project.config_source}: services.{name}.cwd: there is no directory {service.cwd!r}",
            f"correct cwd in {project.config_source}",
        )

    def expand_command(text: str | None) -> str:
        return environment.expand_references(name, text or "", command=True)

    configured = environment.get_configured_variables(name)
    digests = {
        "command": fingerprint.compute_digest(expand_command(service.command), service.prepare, bool(service.stop))
    }
    digests |= (
        fingerprint.digest_directory(cwd) | fingerprint.digest_values("env", configured) | environment.peer_fingerprint
    )
    digests["runner"] = _RUNNER_VERSION
    declared = (*project.config.secrets, *project.config.required)
    digests |= fingerprint.digest_values(
        "env", {key: environment.caller_env.get(key, "") for key in declared if key not in configured}
    )
    for directory in dict.fromkeys((project.root, cwd)):
        for file in FRAMEWORK_ENV_FILES:
            values = {entry.key: entry.value for entry in envfile.read_entries(directory / file, strict=False)}
            for key, value in values.items():
                digests[f"dotenv {key}"] = fingerprint.compute_digest(digests.get(f"dotenv {key}"), value)
    return ServiceSpec(
        name=name,
        role="service",
        argv=subprocesses.build_shell_argv(expand_command(service.command)),
        cwd=cwd,
        env=environment.get_server_environment(name),
        fingerprint=digests | fingerprint.digest_files(service.watch, cwd, project.root),
        health=_build_health_check(project, name, expand_command),
        settings=service,
        port=addresses.get_port(name, actual=False),
        other_ports=frozenset(addresses.lease.slots.values()),
        stop_command=expand_command(service.stop) or None,
        secrets=frozenset(collect_secret_values(configured)),
    )


def build_server_spec(environment: Environment, command_spec: ServiceSpec) -> ServiceSpec:
    """Return the spec of the long-lived process. A database's differs from `command_spec`: it reads no env file."""
    if command_spec.name == DAEMON_NAME:
        return command_spec
    if not command_spec.settings.kind:
        changes = source_snapshot.list_source_changes(
            environment.project, environment.addresses.runs[command_spec.name]
        )
        return msgspec.structs.replace(command_spec, source_changes=changes)
    database, port = Database(environment.project, command_spec.name), command_spec.port or 0
    env = {key: value for key, value in environment.caller_env.items() if not key.startswith(("PG", "LC_", "LANG"))}
    durability = "disposable" if paths.is_disposable_machine(env) else "durable"
    digests = {
        "kind": database.kind,
        "port": str(port),
        "password": fingerprint.compute_digest(database.get_password()),
    }
    digests["durability"] = durability
    return msgspec.structs.replace(
        command_spec,
        argv=lambda: [
            sys.executable,
            "-P",
            str(Path(__file__).with_name("database_server.py")),
            *(database.kind, database.find_program(env), str(database.directory), str(port), durability),
        ],
        env=env | {"LC_ALL": "C"},
        fingerprint=digests
        | {key: value for key, value in command_spec.fingerprint.items() if key.startswith("file ")},
        health=HealthCheck("call", call=lambda: database.is_responding(port)),
        stop_signal=signal.SIGINT,  # a fast, clean shutdown for both servers
        stop_timeout=60,
    )


def _build_daemon_spec(environment: Environment) -> ServiceSpec:
    project, addresses = environment.project, environment.addresses
    port = addresses.base if project.front_service else None
    return build_internal_spec(
        project,
        DAEMON_NAME,
        [sys.executable, "-P", "-m", "devkit.daemon", str(port or 0)],
        environment.caller_env | {"MALLOC_ARENA_MAX": "2"},  # or each thread keeps its own peak
        lambda: client.ping_daemon(project),
        {"port": str(port)},
        port,
    )


def _build_health_check(project: Project, name: str, expand_command: Callable[[str | None], str]) -> HealthCheck:
    service = project.config.services[name]
    match service.health:
        case HealthConfig(log=str(pattern)):
            return HealthCheck("log", pattern)
        case HealthConfig(command=check):
            return HealthCheck("command", expand_command(check))
        case "tcp":
            return HealthCheck("tcp")
        case "process":
            return HealthCheck("process")
        case str(path):
            return HealthCheck("path", path)
    if project.config.serves_pages(name):
        return HealthCheck("page")
    return HealthCheck("tcp" if service.port else "process")
