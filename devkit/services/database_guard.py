"""Keeps the `prepare` and `seed` commands that `init` generates from databases that devkit does not manage.

The programs in `guards/` run inside the step and check each connection before it opens, so they see the settings that
the app resolved, from whichever variable, file or loader. A command that a person wrote is not guarded.
"""

import json
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from devkit.core import storage, subprocesses
from devkit.core.errors import ProjectError
from devkit.frameworks import registry
from devkit.frameworks.descriptor import Migrations
from devkit.project import Checkout, config_sources
from devkit.project.config import Service
from devkit.project.database_url import parse_endpoints
from devkit.services import package_scripts
from devkit.services.environment import Environment
from devkit.services.service_spec import ServiceSpec

_GUARDS = Path(__file__).with_name("guards")
_MANAGED_HOSTS = ("127.0.0.1", "localhost")

# These match what every release of `init` has written. Extend them, and never narrow them.
_COMMAND_END = r"(?=\s*(?:$|[&;|)\n]))"
_PYTHON_INSTALL = r"(?:\(test -x |uv sync --|poetry install --no-interaction|(?:pipenv|pdm) (?:sync|install)\b)"
_NODE_SCRIPT = r"(?:npm|pnpm|yarn|bun) run (?:db:migrate|migrate|db:push|db:seed|seed)"
_NODE_INSTALL = re.compile(
    r"(?:\(cd .* && )?(?:npm install --no-save|(?:pnpm|yarn|bun) install(?: --frozen-lockfile| --immutable)?)\)?"
)
_INIT_HEADER = re.compile(r"`devkit init` wrote (?:this|it) once")
_POLICY_VARIABLE = "DEVKIT_DATABASE_GUARD"


class _Refusal(storage.VersionedStruct):
    """Written by a guard. It has a `target` or a `url`; one that is not `fatal` counts only if the step fails."""

    target: str = ""
    url: str = ""
    variables: list[str] = msgspec.field(default_factory=list)
    fatal: bool = True


class DatabaseGuard:
    """Guards one run of `step` (`prepare` or `seed`) of the service that `spec` describes."""

    def __init__(self, environment: Environment, spec: ServiceSpec, step: str) -> None:
        self._project, self._service_name, self._step = environment.project, spec.name, step
        self._databases = {name: each.kind for name, each in self._project.config.services.items() if each.kind}
        self._ports = [environment.addresses.get_port(name) for name in self._databases]
        self._report = self._project.state_directory / "refusals" / f"{spec.name}.{step}.json"

    def wrap_command(self, step_spec: ServiceSpec, command: str) -> ServiceSpec:
        """Return `step_spec` set to run `command`, under a guard if `init` generated it."""
        service, env = step_spec.settings, dict(step_spec.env)
        is_database_step = service.kind == "postgres"
        node_command = _find_node_command(command) if is_database_step else None
        guards_node = node_command or (_NODE_INSTALL.fullmatch(command) and self._has_generated_config())
        if node_command:
            self._check_urls(package_scripts.list_unguarded_urls(node_command, step_spec.cwd, env))
        guarded_command = command
        if is_database_step or _has_generated_migration(service):
            guarded_command = _insert_guard_scripts(command)
        env.pop(_POLICY_VARIABLE, None)  # inherited from `.agents/setup`
        if guards_node:
            _preload_node_guard(env)
        if guards_node or guarded_command != command:
            sets_database_url = "postgres" in self._databases.values()
            _set_policy(env, self._project, self._report, self._ports, sets_database_url=sets_database_url)
        return msgspec.structs.replace(step_spec, argv=subprocesses.build_shell_argv(guarded_command), env=env)

    def clear_report(self) -> None:
        self._report.unlink(missing_ok=True)

    def find_refusal_error(self, *, step_succeeded: bool) -> ProjectError | None:
        """A fatal refusal counts even if `step_succeeded`, since a script may ignore the guard's exit status."""
        refusal = storage.load_struct(self._report, _Refusal)
        return self._build_error(refusal) if refusal and (refusal.fatal or not step_succeeded) else None

    def _has_generated_config(self) -> bool:
        source = self._project.config_source
        return source == config_sources.CONFIG_FILE and _was_generated(self._project.root / source)

    def _check_urls(self, urls: Sequence[package_scripts.ConfiguredUrl]) -> None:
        for variable, url in urls:
            with suppress(ValueError):
                if all(host in _MANAGED_HOSTS and port in self._ports for host, port in parse_endpoints(url)):
                    continue
            raise self._build_error(_Refusal(url=url, variables=[variable] if variable else []))

    def _build_error(self, refusal: _Refusal) -> ProjectError:
        fix = (
            f"{self._describe_fix(refusal.variables)}, then run `devkit ensure`. To use that database on purpose, "
            f"replace services.{self._service_name}.{self._step} with a script of your own"
        )
        return _build_refusal_error(self._project, refusal, f"the {self._step} command of {self._service_name}", fix)

    def _describe_fix(self, variables: list[str]) -> str:
        database = next((name for name, kind in self._databases.items() if kind == "postgres"), None)
        if not database:
            return 'use a SQLite file in the checkout, or add a service with kind = "postgres" and read DATABASE_URL'
        if not variables or "DATABASE_URL" in variables:
            return "make the app connect to DATABASE_URL as devkit sets it, and let no env file override that variable"
        services = self._project.config.services
        dependents = [name for name in services if name == self._service_name or database in services[name].needs]
        tables = " and ".join(f"[services.{name}]" for name in dependents)
        values = ", ".join(f'{variable} = "${{services.{database}.url}}"' for variable in variables)
        return f"set env = {{ {values} }} in {tables} of {self._project.config_source}, and let no env file override it"


class InstallScriptGuard:
    """Guards the packages' install scripts, such as `postinstall`, while a generated `setup_script` runs."""

    def __init__(self, checkout: Checkout, setup_script: Path) -> None:
        self._checkout, self._setup_script = checkout, setup_script
        self._report = checkout.state_directory / "refusals/setup.json"

    def apply_to(self, env: dict[str, str]) -> None:
        self._report.unlink(missing_ok=True)
        if _was_generated(self._setup_script):
            _preload_node_guard(env)
            _set_policy(env, self._checkout, self._report, [], install_scripts_only=True)

    def raise_refusal(self) -> None:
        if refusal := storage.load_struct(self._report, _Refusal):
            self._report.unlink()
            fix = (
                "move the migration out of the install script in package.json, then run `devkit setup`. "
                f"To use that database on purpose, run {self._checkout.format_path(self._setup_script)} yourself"
            )
            raise _build_refusal_error(self._checkout, refusal, "a package's install script", fix)


def _was_generated(file: Path) -> bool:
    return bool(_INIT_HEADER.search(file.read_text(errors="replace")))


def _preload_node_guard(env: dict[str, str]) -> None:
    guard_path = json.dumps(str(_GUARDS / "node_guard.cjs"), ensure_ascii=False)
    env["NODE_OPTIONS"] = f"--require {guard_path} {env.get('NODE_OPTIONS', '')}".strip()
    env.pop("npm_lifecycle_event", None)  # the guard reads it, and the caller may be an npm script


def _set_policy(env: dict[str, str], checkout: Checkout, report: Path, ports: list[int], **flags: bool) -> None:
    """Tell the guards which `ports` are managed, and to write a refusal to `report`."""
    storage.make_private_directory(report.parent)
    policy = {
        "root": str(checkout.root.resolve()),
        "hosts": _MANAGED_HOSTS,
        "ports": ports,
        "url_pattern": package_scripts.DATABASE_URL.pattern,
        "report": str(report),
    }
    env[_POLICY_VARIABLE] = json.dumps({**policy, **flags})


def _build_refusal_error(checkout: Checkout, refusal: _Refusal, subject: str, fix: str) -> ProjectError:
    target = refusal.target
    if refusal.url or "://" in target:  # some backends take a whole URL as their host
        target = "an address that cannot be parsed"
        with suppress(ValueError):
            target = ", ".join(map(str, parse_endpoints(refusal.url or refusal.target)))
    origin = f" (from {', '.join(refusal.variables)})" if refusal.variables else ""
    message = f"{subject} was stopped before it could use {target}{origin}, which is not a database that devkit manages"
    return ProjectError("unmanaged-database", checkout.mask(message), fix)


def _find_node_command(command: str) -> str | None:
    """Return the first generated Node command in `command` that migrates or seeds."""
    tool_pattern = registry.build_pattern(
        lambda framework: framework.migrations.generated_pattern if framework.runtime == "javascript" else ""
    )
    match = re.search(rf"\b(?:{_NODE_SCRIPT}|{tool_pattern}){_COMMAND_END}", command)
    return match[0] if match else None


def _insert_guard_scripts(command: str) -> str:
    """Return `command` with the framework's guard script between the interpreter and each generated Python command."""
    for tool in _list_guarded_tools():
        replacement = shlex.quote(str(_GUARDS / tool.guard_script)).replace("\\", "\\\\")
        pattern = rf"(python[\d.]*'?\s+)(?=(?:{tool.generated_pattern}){_COMMAND_END})"
        command = re.sub(pattern, rf"\g<1>{replacement} ", command)
    return command


def _list_guarded_tools() -> list[Migrations]:
    return [framework.migrations for framework in registry.FRAMEWORKS if framework.migrations.guard_script]


def is_managed_django_migration(service: Service) -> bool:
    return service.kind == "postgres" and _has_generated_migration(service)


def _has_generated_migration(service: Service) -> bool:
    """Whether `init` wrote a Python migration for `service`: it follows the install, and its files are watched."""
    return any(
        any(glob.endswith(tool.generated_watch_suffix) for glob in service.watch)
        and re.search(f"{_PYTHON_INSTALL}.* && .*(?:{tool.generated_prepare_pattern})", service.prepare or "")
        for tool in _list_guarded_tools()
    )
