"""Finds a project's root and reads its config, from `devkit.toml` or from another file that describes how to run it."""

import os
import re
import shlex
import tomllib
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
lazy import json5  # editors save launch.json with comments and trailing commas

from devkit.core import text_file
from devkit.project import schema
from devkit.project.config import Config
from devkit.project.git import Repository
from devkit.project.json_object import parse_json_object
from devkit.project.launch_paths import LAUNCH_FILE, WORKSPACE_FOLDER, rebase_paths
lazy from devkit.frameworks import registry
lazy from devkit.frameworks.descriptor import Runtime
lazy from devkit.project import dev_command, plain_yaml, procfile

RawConfig = dict[str, Any]
CONFIG_FILE = "devkit.toml"
_DEV_SCRIPT_SOURCE = "package.json with a dev script"


def find_root(cwd: Path, repository: Repository | None) -> Path | None:
    """Search from `cwd` upwards, within `repository`. In a monorepo, every directory gives the same root."""
    directories = [cwd, *cwd.parents]
    if repository:
        directories = directories[: directories.index(repository.worktree_root) + 1]
    for names in ([CONFIG_FILE], list(_SERVICE_LIST_PARSERS)):
        for directory in directories:
            if any((directory / name).is_file() for name in names):
                return directory
    return next(filter(_detect_single_app, reversed(directories) if repository else directories), None)


def detect_config(directory: Path) -> tuple[str, Config] | None:
    """Return the name of the file that describes the project in `directory`, and its config."""
    listed = read_service_list(directory)
    if listed and listed[0] == "Procfile" and procfile.is_for_production(listed[1], directory):
        return _find_development_config(directory, listed[1]) or listed
    if listed:
        return listed
    if app := _detect_single_app(directory):
        return _build_single_service(*app)
    return None


def read_service_list(directory: Path) -> tuple[str, Config] | None:
    """Return the first file in `directory` that lists services, even a production Procfile, and its config."""
    for name in (CONFIG_FILE, *_SERVICE_LIST_PARSERS):
        if (directory / name).is_file():
            return name, _read_config(directory, name)
    return None


def describe_sources() -> str:
    """Return the files that `detect_config` reads, for an error message."""
    entry_paths = [entry_file.path for _, entry_file in registry.list_entry_files()]
    *others, last = CONFIG_FILE, ".amp/services.yaml", "Procfile", LAUNCH_FILE, _DEV_SCRIPT_SOURCE, *entry_paths
    return f"{', '.join(others)}, or {last}"


def _find_development_config(directory: Path, production: Config) -> tuple[str, Config] | None:
    """Return another way to run the app of the `production` Procfile, if `directory` has one."""
    if (directory / LAUNCH_FILE).is_file():
        return LAUNCH_FILE, _read_config(directory, LAUNCH_FILE)
    runtime = procfile.detect_runtime(production, directory)
    # Beside a server in another language, the dev script only builds its assets.
    if runtime and (app := _detect_entry_file(directory, runtime)):
        return _build_single_service(*app)
    if (not runtime or procfile.find_migration(production, directory)) and (app := _detect_single_app(directory)):
        return _build_single_service(*app)
    return None


def _detect_single_app(directory: Path) -> tuple[str, str] | None:
    """Return the name of the file that identifies an app in `directory`, and the app's dev command."""
    if command := dev_command.build_dev_command(directory):
        return "package.json", command
    return _detect_entry_file(directory)


def _detect_entry_file(directory: Path, runtime: Runtime | None = None) -> tuple[str, str] | None:
    for framework, entry_file in registry.list_entry_files():
        if runtime in (None, framework.runtime) and (directory / entry_file.path).is_file():
            return entry_file.path, dev_command.build_entry_command(directory, entry_file)
    return None


def _build_single_service(file: str, command: str) -> tuple[str, Config]:
    return file, schema.build_config({"services": {"web": {"command": command}}}, file)


def _read_config(directory: Path, name: str) -> Config:
    content = text_file.read_text(directory / name)
    return _parse_config(name, rebase_paths(content, directory) if name == LAUNCH_FILE else content)


@lru_cache(maxsize=8)
def _parse_config(name: str, content: str) -> Config:
    try:
        return schema.build_config(_SERVICE_LIST_PARSERS.get(name, _parse_toml)(content, name), name)
    except RecursionError:
        schema.raise_config_error(name, "", "is nested too deeply")


def _parse_toml(content: str, file: str) -> RawConfig:
    try:
        return tomllib.loads(content)
    except ValueError as error:
        schema.raise_config_error(file, "", f"is not valid TOML: {error}")


def _parse_services_yaml(content: str, file: str) -> RawConfig:
    raw = plain_yaml.parse_yaml(content, file)
    if not isinstance(raw, dict):
        schema.raise_config_error(file, "", "must hold a `services:` mapping")
    for name, service in raw["services"].items() if isinstance(raw.get("services"), dict) else ():
        if isinstance(service, dict):
            ignored_keys = ("portal", "portals", "review", "platforms")
            settings = {key: value for key, value in service.items() if key not in ignored_keys and value != ""}
            if isinstance(env := settings.get("env", {}), dict):
                settings["env"] = {"PUBLIC_URL": f"${{services.{name}.url}}", **env}
            raw["services"][name] = settings
    return raw


def _parse_procfile(content: str, file: str) -> RawConfig:
    services: RawConfig = {}
    for line_number, line in enumerate(content.split("\n"), 1):
        name, colon, command = (part.strip() for part in line.partition(":"))
        if not line.strip() or name.startswith("#"):
            continue
        if not (colon and command and schema.SERVICE_NAME.fullmatch(name)):
            schema.raise_config_error(file, f"line {line_number}", "is not `name: command`")
        if name in services:
            schema.raise_config_error(file, f"line {line_number}", f"{name} is listed twice")
        if name.lower() != "release":  # a step of a deployment, which ends and may migrate a real database
            services[name] = {"command": command}
    front = next((name for name in services if name.lower() == "web"), True)
    return {"services": services, "front": front, "env_files": [".env", ".env.local"]}


def _parse_launch_json(content: str, file: str) -> RawConfig:
    class LaunchConfiguration(msgspec.Struct, rename="camel"):
        name: str = "web"
        runtime_executable: str = ""
        runtime_args: list[str | int] = []
        program: str = ""
        args: list[str | int] = []
        port: int | None = None
        cwd: str = "."
        env: RawConfig = {}

    try:
        listed = parse_json_object(content, file, json5.loads).get("configurations", [])
        launches = msgspec.convert(listed, list[LaunchConfiguration], strict=False)
    except msgspec.ValidationError as error:
        schema.raise_config_error(file, "configurations", str(error))
    services: RawConfig = {}
    for launch in launches:
        if not (launch.runtime_executable or launch.program):
            continue  # only the address of a server that runs elsewhere
        words = [
            launch.runtime_executable.strip() or "node",
            *launch.runtime_args,
            *filter(None, [launch.program]),
            *launch.args,
        ]
        ascii_name = unicodedata.normalize("NFKD", launch.name).encode("ascii", "ignore").decode()
        name = re.sub(r"[^\w-]+", "-", ascii_name).strip("-_") or "web"
        if name in services:
            schema.raise_config_error(file, "configurations", f"{name} is listed twice")
        services[name] = {
            "command": " ".join(_quote_launch_argument(str(word), launch.port) for word in words),
            "cwd": os.path.normpath(launch.cwd.replace(WORKSPACE_FOLDER, ".")),
            "env": {
                key: value.replace(WORKSPACE_FOLDER, "${DEVKIT_CHECKOUT}") if isinstance(value, str) else value
                for key, value in launch.env.items()
            },
            "port": launch.port,
        }
    return {"services": services, "front": next((name for name in services if services[name]["port"]), True)}


def _quote_launch_argument(word: str, port: int | None) -> str:
    """Quote `word` for the shell. A literal `port` becomes $PORT, so that a second checkout can run too."""
    port_match = re.fullmatch(rf"(|--port=|[\d.]*:|localhost:){port}", word) if port else None
    if port_match:
        return f"{port_match[1]}$PORT"
    return '"$DEVKIT_CHECKOUT"'.join(part and shlex.quote(part) for part in word.split(WORKSPACE_FOLDER)) or "''"


_SERVICE_LIST_PARSERS: dict[str, Callable[[str, str], RawConfig]] = {
    ".amp/services.yaml": _parse_services_yaml,
    "Procfile.dev": _parse_procfile,
    "Procfile": _parse_procfile,
    LAUNCH_FILE: _parse_launch_json,
}
