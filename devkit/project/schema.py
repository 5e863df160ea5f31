"""Validates a parsed config, so that each error names the file, the key and the fix."""

import graphlib
import re
from collections.abc import Iterable
from typing import Any, NoReturn

import msgspec

from devkit.core.errors import UsageError, find_closest_match
from devkit.project.config import (
    CheckConfig,
    Config,
    ConfigTable,
    DevConfig,
    HealthConfig,
    LoginCommand,
    Service,
    is_reserved_name,
    to_variable_prefix,
)
lazy from devkit.frameworks import registry

SERVICE_NAME = re.compile(r"[A-Za-z0-9][\w-]{0,63}", re.A)
MAX_SERVICES = 200
_VARIABLE_NAME = re.compile(r"[A-Za-z_]\w*", re.A)
_TABLES: dict[tuple[type[ConfigTable], str], type[ConfigTable]] = {
    (Config, "dev"): DevConfig,
    (Service, "health"): HealthConfig,
    (DevConfig, "login"): LoginCommand,
}
_NAMED_TABLES: dict[tuple[type[ConfigTable], str], type[ConfigTable]] = {
    (Config, "services"): Service,
    (DevConfig, "checks"): CheckConfig,
}


def build_config(raw: dict[str, Any], file: str) -> Config:
    services = raw.get("services")
    for table in (raw.get("dev"), *(services.values() if isinstance(services, dict) else ())):
        for key in ("kind", "health", "login"):
            if isinstance(table, dict) and isinstance(word := table.get(key), str):
                table[key] = word.strip() if "/" in word else word.strip().lower()
    try:
        config = msgspec.convert(raw, Config, strict=False)
    except msgspec.ValidationError as error:
        _raise_first_invalid_key(raw, Config, file, "")
        raise_config_error(file, "", str(error))
    _validate_config(config, file)
    return config


def raise_config_error(file: str, key: str, problem: str, fix: str = "") -> NoReturn:
    location = f"{file}: {key}" if key else file
    raise UsageError(
        "bad-config", f"{location}: {problem}", fix or f"correct {key} in {file}" if key else f"correct {file}"
    ) from None


def _raise_unknown_name(file: str, key: str, subject: str, word: str, choices: Iterable[str]) -> NoReturn:
    suggestion = find_closest_match(word, choices)
    raise_config_error(
        file,
        key,
        f"unknown {subject} {word!r}; the nearest is {suggestion!r}",
        f"change {word!r} to {suggestion!r} in {file}",
    )


def _raise_first_invalid_key(raw: object, table_type: type[ConfigTable], file: str, path: str) -> None:
    """msgspec's own errors leave out the names of services and checks, so convert one key at a time."""
    if not isinstance(raw, dict):
        raise_config_error(file, path, "must be a table of keys")
    fields = {field.name: field for field in msgspec.structs.fields(table_type)}
    for key, value in raw.items():
        key_path = f"{path}.{key}".lstrip(".")
        if key not in fields:
            _raise_unknown_key(key, table_type, file, path)
        if isinstance(value, dict):
            if inner_type := _TABLES.get((table_type, key)):
                _raise_first_invalid_key(value, inner_type, file, key_path)
            if inner_type := _NAMED_TABLES.get((table_type, key)):
                for name, table in value.items():
                    _raise_first_invalid_key(table, inner_type, file, f"{key_path}.{name}")
        try:
            msgspec.convert(value, fields[key].type, strict=False)
        except msgspec.ValidationError as error:
            if "Invalid enum" in str(error) and (choices := re.findall(r"'(\w+)'", str(fields[key].type))):
                raise_config_error(file, key_path, f"{value!r} is not one of {', '.join(choices)}")
            raise_config_error(file, key_path, "is empty" if "regex" in str(error) else str(error).split(" - at ")[0])
    if missing := [name for name, field in fields.items() if field.required and name not in raw]:
        raise_config_error(file, path, f"needs a {missing[0]}")


def _raise_unknown_key(key: str, table_type: type[ConfigTable], file: str, path: str) -> NoReturn:
    if table_type is Config and key in Service.__struct_fields__:
        raise_config_error(file, key, "belongs to a service", f"put a line `[services.web]` above it in {file}")
    if table_type is Service and key in Config.__struct_fields__:
        fix = f"move {key} above the first table in {file}"
        raise_config_error(file, f"{path}.{key}", "belongs at the top of the file", fix)
    _raise_unknown_name(file, path, "key", str(key), table_type.__struct_fields__)


def _validate_config(config: Config, file: str) -> None:
    services = config.services
    if not 0 < len(services) <= MAX_SERVICES:
        raise_config_error(
            file, "", f"has {len(services)} services, not 1 to {MAX_SERVICES}", f"list your dev server in {file}"
        )
    for key in config.secrets + config.required:
        if not _VARIABLE_NAME.fullmatch(key):
            raise_config_error(file, "secrets, required", "list the names of variables here, and no values")
    if isinstance(config.front, str):
        if config.front not in services:
            _raise_unknown_name(file, "front", "service", config.front, services)
        if services[config.front].kind:
            raise_config_error(file, "front", "a database cannot be behind the proxy")
    if isinstance(config.dev.login, str):
        _validate_login(config.dev.login, file)
    _validate_services(services, file)


def _validate_login(login: str, file: str) -> None:
    choices = [*(adapter.name for adapter in registry.list_login_adapters()), "app"]
    if login not in choices:
        raise_config_error(file, "dev.login", f"{login!r} is not one of {', '.join(choices)}")


def _validate_services(services: dict[str, Service], file: str) -> None:
    names_by_prefix: dict[str, str] = {}
    for name, service in services.items():
        for each in (name, *service.ports):
            if not SERVICE_NAME.fullmatch(each) or is_reserved_name(each):
                rule = "use letters, digits, - and _, and not browser, devkit or devkit-…"
                raise_config_error(file, f"services.{name}", f"{each!r} cannot be a name: {rule}")
        if (other := names_by_prefix.setdefault(to_variable_prefix(name), name)) != name:
            raise_config_error(file, f"services.{name}", f"it and {other} would share {to_variable_prefix(name)}_PORT")
        _validate_service(service, services, file, f"services.{name}")
    for name, service in services.items():
        if conflicts := [port for port in service.ports if to_variable_prefix(port) in names_by_prefix]:
            raise_config_error(file, f"services.{name}.ports", f"{conflicts[0]!r} is also the name of a service")
    try:
        graphlib.TopologicalSorter({name: service.needs for name, service in services.items()}).prepare()
    except graphlib.CycleError as error:
        raise_config_error(file, "needs", f"these wait for each other: {' -> '.join(reversed(error.args[1]))}")


def _validate_service(service: Service, services: dict[str, Service], file: str, path: str) -> None:
    if bool(service.command) == bool(service.kind):
        raise_config_error(file, path, "needs a command, or a kind in its place")
    if "\xa0" in (service.command or ""):
        raise_config_error(
            file, f"{path}.command", "holds a no-break space, as text from a web page does; type a plain one"
        )
    if service.kind and (service.health or service.stop):
        raise_config_error(file, path, "devkit checks and stops a database itself, so it takes no health or stop")
    for dependency in service.needs:
        if dependency not in services:
            _raise_unknown_name(file, f"{path}.needs", "service", dependency, services)
    _validate_health(service.health, file, path)
    if any(not key or "=" in key or "\0" in f"{key}{value}" for key, value in service.env.items()):
        raise_config_error(file, f"{path}.env", "has a name or a value that no variable can have")
    _validate_references(service, services, file, path)


def _validate_health(health: str | HealthConfig | None, file: str, path: str) -> None:
    if isinstance(health, HealthConfig):
        if bool(health.command) == bool(health.log):
            raise_config_error(file, f"{path}.health", "needs either a command or a log pattern")
        try:
            re.compile(health.log or "")
        except re.error as error:
            raise_config_error(file, f"{path}.health.log", f"is not a regular expression: {error}")
    elif health is not None and health not in ("tcp", "process") and not health.startswith("/"):
        raise_config_error(
            file, f"{path}.health", f'{health!r} is not a path such as "/healthz", nor "tcp" or "process"'
        )


def _validate_references(service: Service, services: dict[str, Service], file: str, path: str) -> None:
    for reference in service.list_references():
        name, _, part = reference[1].partition(".")
        if name not in services:
            _raise_unknown_name(file, path, "service", name, services)
        parts = ["url", "publicURL", "port", *(f"ports.{port}" for port in services[name].ports)]
        if part not in parts:
            _raise_unknown_name(file, path, f"part of ${{services.{name}}},", part, parts)
