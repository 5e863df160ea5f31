"""The running server of the app that people sign in to.

Its process supplies the interpreter, working directory, environment and arguments, however the service's command
started it: through a script, `uv run`, `poetry run`, `make` or an activated virtualenv.
"""

import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil

from devkit.core import operating_system, processes
from devkit.core.errors import ProjectError, UsageError
from devkit.frameworks import registry
from devkit.frameworks.descriptor import LoginAdapter
from devkit.project import Project
from devkit.project.login_detection import list_login_adapters
from devkit.services.environment import build_environment
from devkit.services.run import Run

_PYTHON_EXECUTABLE = re.compile(r"(python|pypy)[\d.]*t?", re.I)
_RELOAD_TIMEOUT_SECONDS = 5  # for a server to listen again after an edit


class AppServer(msgspec.Struct):
    run: Run
    is_python: bool
    interpreter: str
    argv: list[str]
    cwd: Path
    env: dict[str, str]
    listener: processes.Listener

    def has_runtime_of(self, adapter: LoginAdapter) -> bool:
        return self.is_python == (adapter.runtime == "python")

    def has_command_of(self, adapter: LoginAdapter) -> bool:
        command = " ".join("/".join(argument.split("/")[-2:]) for argument in self.argv)
        return bool(re.search(adapter.command_pattern, command))


def find_app_server(
    project: Project, adapter_name: str | None, service: str | None, port: int | None
) -> tuple[LoginAdapter, AppServer]:
    """The server for the adapter `adapter_name`, or if that is None, the only adapter that matches a server.

    `service` limits the search, and a server that listens on `port` is preferred.
    """
    names = [service] if service else [name for name, each in project.config.services.items() if not each.kind]
    names.sort(key=lambda name: name != project.front_service)
    servers = [server for name in names for server in _list_servers(project, name)]
    configured = registry.get_login_adapter(adapter_name) if adapter_name else None
    if configured:
        servers = [server for server in servers if server.has_runtime_of(configured)]
        if len(servers) == 1:
            return configured, servers[0]
    matches = _match_adapters(servers, adapter_name, port)
    matched_names = sorted({adapter.name for adapter, _ in matches})
    if len(matched_names) == 1:
        return matches[0]
    if configured and servers:
        return configured, servers[0]
    if not matches:
        _require_listening(project, names)
    raise _create_no_adapter_error(configured, matched_names)


def list_service_processes(project: Project, *, include_listeners: bool = True) -> list[psutil.Process]:
    """Each service's runner, and with `include_listeners` its listening processes, which a reloader replaces."""
    service_processes = []
    for name in project.config.services:
        run = Run(project.state_directory, name)
        tree = run.list_processes() if include_listeners else []
        pids = {listener.pid for listener in processes.list_listeners(tree)}
        service_processes += [*filter(None, [run.find_runner()]), *(each for each in tree if each.pid in pids)]
    return service_processes


def _match_adapters(
    servers: list[AppServer], adapter_name: str | None, port: int | None
) -> list[tuple[LoginAdapter, AppServer]]:
    matches = [
        (adapter, server)
        for server in servers
        for adapter in map(registry.get_login_adapter, sorted(list_login_adapters(server.cwd)))
        if adapter_name in (None, adapter.name) and server.has_runtime_of(adapter)
    ]
    matches = [(adapter, server) for adapter, server in matches if server.listener.port == port] or matches
    return [(adapter, server) for adapter, server in matches if server.has_command_of(adapter)] or matches


def _require_listening(project: Project, services: list[str]) -> None:
    for name in services:
        if project.config.serves_pages(name) and not _is_listening(Run(project.state_directory, name)):
            raise ProjectError("app-not-running", f"sign-in needs the app, and {name} is not up", "devkit ensure")


def _create_no_adapter_error(configured: LoginAdapter | None, matched_names: list[str]) -> UsageError:
    if configured:
        runtime = "Python" if configured.runtime == "python" else "Node"
        return UsageError(
            "login-setup",
            f'login = "{configured.name}", but no {runtime} process of this checkout is listening',
            'correct `login` in devkit.toml; an app in a container needs `login = { command = "…" }`',
        )
    message = "devkit does not know how this app signs in"
    if matched_names:
        message = f"the app could use {' or '.join(matched_names)} sign-in"
    choices = ", ".join(f'"{adapter.name}"' for adapter in registry.list_login_adapters())
    fix = f'under [dev] in devkit.toml, set login to {choices}, "app" or {{ command = "…" }}'
    return UsageError("no-login", message, fix)


def _is_listening(run: Run) -> bool:
    return bool(run.record and (run.record.is_external or run.find_listener(run.record.port)))


def _list_servers(project: Project, service: str) -> Iterator[AppServer]:
    run, deadline = Run(project.state_directory, service), time.monotonic() + _RELOAD_TIMEOUT_SECONDS
    has_listened = bool(run.record and run.record.ready and run.record.listeners)
    while not (listeners := processes.list_listeners(tree := run.list_processes())):
        if not has_listened or run.get_exit_reason() or time.monotonic() > deadline:
            return
        time.sleep(0.05)
    listeners.sort(key=lambda each: _is_primary_listener(run, each))  # last, so that it is the one kept for its pid
    for listener in {each.pid: each for each in listeners}.values():
        with suppress(psutil.Error):
            process = psutil.Process(listener.pid)
            # Workers share their master's socket, and only the master has the command line.
            while (parent := process.parent()) and parent in tree and _listens_on_port(parent, listener.port):
                process = parent
            program = os.path.basename(operating_system.query_process(process.exe))
            if (is_python := bool(_PYTHON_EXECUTABLE.fullmatch(program))) or program.startswith(("node", "bun")):
                yield _inspect_server(project, run, process, listener, is_python)


def _is_primary_listener(run: Run, listener: processes.Listener) -> bool:
    return bool(run.record and run.record.port == listener.port)


def _listens_on_port(process: psutil.Process, port: int) -> bool:
    return any(listener.port == port for listener in processes.list_listeners([process]))


def _inspect_server(
    project: Project, run: Run, process: psutil.Process, listener: processes.Listener, is_python: bool
) -> AppServer:
    program_name, *argv = operating_system.query_process(process.cmdline)
    cwd = Path(operating_system.query_process(process.cwd))
    env = operating_system.query_process(process.environ)
    # A server that sets its own title overwrites its arguments, and may overwrite its environment.
    if "DEVKIT_CHECKOUT" not in env:
        env = build_environment(project, run.name)
    if is_python and not _PYTHON_EXECUTABLE.fullmatch(os.path.basename(program_name)):
        argv = [word.strip("'\"") for word in (project.config.services[run.name].command or "").split()]
        mapped_files = operating_system.list_mapped_files(process)
        prefixes = (path.partition("/lib/python")[0] for path in mapped_files if "/site-packages/" in path)
        program_name = next((f"{prefix}/bin/python" for prefix in prefixes), "python3")
    # Not the executable itself: a virtualenv's python is a link to it, and only the link finds the packages.
    program_name = env.get("__PYVENV_LAUNCHER__", program_name)
    python = str(cwd / program_name) if "/" in program_name else shutil.which(program_name, path=env.get("PATH"))
    # Apps start their background work in the process that has a reloader's variables.
    excluded_keys = (*registry.list_reloader_variables(), "WERKZEUG_SERVER_FD", processes.RUN_MARKER_VARIABLE)
    env = {key: value for key, value in env.items() if key not in excluded_keys}
    interpreter = python if is_python and python else operating_system.query_process(process.exe)
    return AppServer(run, is_python, interpreter, argv, cwd, env, listener)
