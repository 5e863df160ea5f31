"""A service's environment. Strongest first: its `env`, what devkit provides, the caller's, `env_files`."""

import os
import re
from functools import cached_property

from devkit.frameworks import registry
from devkit.frameworks.descriptor import Dialect
from devkit.project import Project, envfile
from devkit.project.config import SERVICE_REFERENCE, to_variable_prefix
from devkit.services import addresses, database, fingerprint, inherited_env
from devkit.services.addresses import Addresses
from devkit.services.env_exports import EnvExports

TOOLCHAIN_DIRECTORY = ".amp/in/bin"  # where `.agents/setup` links the project's own Node and the like
_DEFAULTS = {
    "TERM": "xterm-256color",
    "PYTHONUNBUFFERED": "1",  # for when its output is piped on the way to the terminal
    "BROWSER": "none",  # a browser that a dev server opened would be stopped along with it
}
# Apps read REDIS_URL and the like as connection strings, so a plain service of such a name gets no http:// one.
_DATA_STORE_NAMES = {
    "DATABASE",
    "DB",
    "POSTGRES",
    "POSTGRESQL",
    "MYSQL",
    "REDIS",
    "VALKEY",
    "MONGO",
    "MONGODB",
    "RABBITMQ",
}
_QUOTED = re.compile(r"""\\.|"(?:\\.|[^"\\])*"|'[^']*'""")


def build_environment(project: Project, name: str | None, command: str = "") -> dict[str, str]:
    """With no name, the environment of `devkit exec` for the shell command `command`, which may be unknown."""
    environment = Environment(addresses.get_addresses(project))
    return environment.get_server_environment(name) if name else environment.get_command_environment(command)


class Environment:
    def __init__(self, service_addresses: Addresses) -> None:
        self.addresses = service_addresses
        self.project = service_addresses.project
        self.services = service_addresses.project.config.services
        self.caller_env = inherited_env.get_caller_env(self.project)
        self._exports = EnvExports(self.project, self.caller_env)

    @cached_property
    def database_variables(self) -> dict[str, str]:
        """Maps each variable that holds a managed database's URL, with its password, to the name of that database."""
        variables: dict[str, str] = {}
        for name, service in self.services.items():
            if service.kind:
                variables.setdefault(database.URL_VARIABLES[service.kind], name)
        return variables | {
            f"{to_variable_prefix(name)}_URL": name for name in self.services if self.services[name].kind
        }

    def get_secret_url(self, name: str) -> str:
        return database.Database(self.project, name).get_secret_url(self.addresses.get_port(name))

    def get_service_variables(self, name: str, *, actual: bool = True) -> dict[str, str]:
        """Return the variables that give every service the address of service `name`."""
        service, prefix = self.services[name], to_variable_prefix(name)
        variables = {f"{prefix}_PORT": str(self.addresses.get_port(name, actual=actual))}
        if not service.kind and prefix in _DATA_STORE_NAMES:
            variables = variables if service.mentions_port else {}
        elif not service.kind:
            variables[f"{prefix}_URL"] = self.addresses.get_url(name, actual=actual)
        return variables | {
            f"{to_variable_prefix(each)}_PORT": str(port) for each, port in self.addresses.get_extra_ports(name).items()
        }

    @cached_property
    def peer_variables(self) -> dict[str, str]:
        """Every service's address as leased. One may be added or removed without restarting the others."""
        return {
            key: value
            for name in self.services
            for key, value in self.get_service_variables(name, actual=False).items()
        }

    @cached_property
    def peer_fingerprint(self) -> dict[str, str]:
        return fingerprint.digest_values("peer", self.peer_variables)

    def get_provided_variables(self, name: str | None) -> dict[str, str]:
        """Return devkit's own variables for service `name`. Those that it `needs` have their actual addresses."""
        variables = {inherited_env.CHECKOUT_VARIABLE: str(self.project.root)}
        if url := self.addresses.url or (None if name else self.addresses.get_main_url()):
            variables["DEVKIT_URL"] = url
        for other in self.project.config.list_with_dependencies(self.services[name].needs) if name else self.services:
            variables |= self.get_service_variables(other)
        if name:
            variables |= self.get_service_variables(name, actual=False) | {
                "PORT": str(self.addresses.get_port(name, actual=False))
            }
            if name == self.project.front_service and self.project.config.https:
                variables["HTTPS"] = "on"  # as in CGI; Django's runserver takes the scheme for its CSRF check from it
        return variables | {key: self.get_secret_url(owner) for key, owner in self.database_variables.items()}

    def get_configured_variables(self, name: str | None) -> dict[str, str]:
        """Return what the config and the env files set, less `peer_variables`. A change in it restarts the service.

        It ignores overrides by the caller and by loaders, so that callers with different shells agree on it.
        """
        provided = self.get_provided_variables(name)
        values = self._exports.resolve_entries(self.services[name].cwd if name else ".", self.peer_variables | provided)
        return self._merge_values(name, values, provided)

    def get_server_environment(self, name: str | None) -> dict[str, str]:
        """Return the environment of the server of service `name`."""
        return self._build_environment(name, for_server=True)

    def get_step_environment(self, name: str) -> dict[str, str]:
        """Return the environment of the `prepare` and `seed` commands of service `name`."""
        return self._build_environment(name)

    def get_command_environment(self, command: str) -> dict[str, str]:
        """Return the environment of a shell command that belongs to no service."""
        return self._build_environment(None, command)

    def _build_environment(self, name: str | None, command: str = "", *, for_server: bool = False) -> dict[str, str]:
        provided = self.get_provided_variables(name)
        values = self._exports.select_values(name, self.peer_variables | provided, command, for_server=for_server)
        given = self.peer_variables | self._merge_values(name, values, provided)
        env = self.caller_env | given | inherited_env.create_given_marker(given)
        if (toolchain := self.project.root / TOOLCHAIN_DIRECTORY).is_dir():
            env["PATH"] = f"{toolchain}{os.pathsep}{env.get('PATH', os.defpath)}"
        return _DEFAULTS | registry.get_default_env() | env if name else env

    def _merge_values(self, name: str | None, file_values: dict[str, str], provided: dict[str, str]) -> dict[str, str]:
        """Put `provided` over `file_values`, and the `env` of service `name` over both."""
        merged = {key: value for key, value in file_values.items() if key not in self.peer_variables and key != "PORT"}
        merged |= provided
        if not name or not self.services[name].env:
            return merged
        entries = [
            envfile.Entry(
                key,
                self.expand_references(name, _format_value(value)),
                "${" in str(value),
                self.project.config_source,
                Dialect.PYTHON,
            )
            for key, value in self.services[name].env.items()
        ]
        # A reference also sees the keys that are left to a loader.
        all_file_values = self._exports.resolve_entries(self.services[name].cwd, self.peer_variables | provided)
        scope = self.caller_env | all_file_values | self._exports.caller_env | self.peer_variables | merged
        return merged | envfile.resolve_entries(entries, scope)

    def list_override_notes(self) -> list[str]:
        """Return notes on the keys of env files that conflict with devkit's own values or the caller's."""
        files = {entry.key: entry.file for _, entry in self._exports.read_entries()}
        provided, caller_env = self.peer_variables | self.get_provided_variables(None), self._exports.caller_env
        values, owners = self._exports.resolve_entries(".", provided), dict[str, str]()
        for key in (*self.database_variables, *files):
            if key in provided or key == "PORT":
                owners[key] = "devkit's own"
            elif key in caller_env and caller_env[key] != values.get(key):
                owners[key] = "your shell's"
        overriding_files, notes = self._exports.find_overriding_keys(owners), []
        for key, owner in owners.items():
            if file := overriding_files.get(key):
                notes.append(f"the app loads {file} with override, so its {key} replaces {owner}: remove it there")
            elif key in files:
                notes.append(f"{key} in {files[key]} is overridden by {owner}")
        return notes

    def expand_references(self, referrer: str | None, text: str, *, command: bool = False) -> str:
        """Replace `${services.…}`. In a command a database's URL stays a variable, so that it is in no argv of ours."""

        def expand_reference(match: re.Match[str]) -> str:
            name, _, part = match[1].partition(".")
            if part.startswith("ports."):
                return str(self.addresses.get_extra_ports(name)[part.removeprefix("ports.")])
            if part == "port":
                return str(self.addresses.get_port(name, actual=name != referrer))
            if self.services[name].kind:
                if not command:
                    return self.get_secret_url(name)
                in_single_quotes = re.match(r"[^\"']*'", _QUOTED.sub("", text[: match.start()]))
                return (
                    f"'\"${{{to_variable_prefix(name)}_URL}}\"'"
                    if in_single_quotes
                    else f"${{{to_variable_prefix(name)}_URL}}"
                )
            return self.addresses.get_url(name, actual=name != referrer)

        return SERVICE_REFERENCE.sub(expand_reference, text)


def _format_value(value: str | int | float | bool) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
