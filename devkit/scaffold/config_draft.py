"""Drafts the first devkit.toml for the detected apps."""

import itertools
import os
import re
import shlex
from collections.abc import Iterable
from pathlib import Path

import msgspec

from devkit.core.masking.masker import collect_secret_values
from devkit.frameworks.descriptor import AppRole
from devkit.project import envfile
from devkit.project.config import RESERVED_NAMES, Config, Service, to_variable_prefix
from devkit.project.config_sources import RawConfig
from devkit.project.login_detection import detect_login_adapter
from devkit.scaffold.app import DetectedApp
from devkit.scaffold.backend_urls import connect_backend
from devkit.scaffold.installs import InstallSpec

# Any random value is valid for these. A key that a provider issues is never generated.
_GENERATED_SECRET_KEY = re.compile(
    r"(DJANGO_|FLASK_)?SECRET_KEY|(SESSION|COOKIE|JWT|AUTH|NEXTAUTH|BETTER_AUTH)_SECRET(_KEY)?"
)


def draft_config(
    root: Path, apps: list[DetectedApp], listed: Config | None, installs: list[InstallSpec]
) -> tuple[RawConfig, list[str]]:
    """Return a config for `apps` and for the services that another file has `listed`, and notes for the user."""
    listed = listed or Config()
    services: RawConfig = {
        name: _convert_listed_service(root, each, installs) for name, each in listed.services.items()
    }
    apps_by_name: dict[str, DetectedApp] = {}
    for app in apps:
        name = find_unused_name(services, *_list_candidate_names(root, app, apps))
        apps_by_name[name] = app
        services[name] = _build_app_service(root, app)
    notes = _add_database(root, services, apps_by_name) + connect_backend(services, apps_by_name)
    # devkit.toml is committed, and the file that listed the services may not be.
    required = sorted({key for service in services.values() for key in _pop_secret_keys(service.get("env", {}))})
    notes += [f"the value of {key} was not copied into devkit.toml: put it in .env.local" for key in required]
    app_directories = [app.directory for app in apps] or [root]
    login = next(filter(None, map(detect_login_adapter, app_directories)), None)
    pipenv_files = [
        str(app.install.directory.relative_to(root) / ".env") for app in apps if _overrides_database_url(app)
    ]
    env_files = list(dict.fromkeys([*pipenv_files, *listed.env_files]))
    raw_config = {
        "secrets": sorted({key for app in apps for key in _list_generated_secrets(app)}),
        "required": required,
        "env_files": env_files if env_files != Config().env_files else [],
        "front": _select_front_service(apps_by_name, listed) if len(services) > 1 else None,
        "services": {name: _drop_empty_values(service) for name, service in services.items()},
        "dev": login and {"login": login},
    }
    return _drop_empty_values(raw_config), notes


def slugify(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:40] or "app"


def find_unused_name(service_names: Iterable[str], *candidates: str) -> str:
    """Return the first of `candidates` that conflicts with none of `service_names`, else the last with a number."""
    used_prefixes = {to_variable_prefix(name) for name in (*service_names, *RESERVED_NAMES)}
    numbered = (f"{candidates[-1]}-{number}" for number in itertools.count(2))
    return next(name for name in itertools.chain(candidates, numbered) if to_variable_prefix(name) not in used_prefixes)


def _drop_empty_values(table: RawConfig) -> RawConfig:
    return {key: value for key, value in table.items() if value}


def _select_front_service(apps_by_name: dict[str, DetectedApp], listed: Config) -> str | None:
    first_name = next(iter(apps_by_name), None)
    if first_name and apps_by_name[first_name].role is not AppRole.AUXILIARY:
        return first_name
    return listed.get_front_service() or first_name


def _list_candidate_names(root: Path, app: DetectedApp, apps: list[DetectedApp]) -> list[str]:
    slug = slugify(app.directory.name)
    if app.role is AppRole.AUXILIARY:
        return [slugify(app.stack), f"{slug}-{slugify(app.stack)}"]
    is_only_app = sum(each.role is not AppRole.AUXILIARY for each in apps) == 1
    if is_only_app or (app.directory == root and app is apps[0]):
        return ["web", "app"]
    return [app.framework.service_name] if app.directory == root else [slug, f"{slug}-app"]


def _build_app_service(root: Path, app: DetectedApp) -> RawConfig:
    """A managed database, if `app` has one, takes the migration and the seed, so that `devkit reset` runs both."""
    watch = [app.install.directory / name for name in app.install.watch]
    if app.database.uses_postgres:
        steps = _build_prepare_settings(root, app.directory, [app.install], watch)
    else:
        steps = _build_database_steps(root, app, watch)
    return {"command": app.command, **steps, **_build_pipenv_settings(app)}


def _build_database_steps(root: Path, app: DetectedApp, watch: list[Path]) -> RawConfig:
    """Return the settings that install, migrate and seed `app`, and that watch its migrations besides `watch`."""
    watch = [*watch, *(app.directory / glob for glob in app.database.migration_globs)]
    settings = _build_prepare_settings(root, app.directory, [app.install], watch, app.database.migrate_command)
    return {**settings, "seed": app.database.seed_command}


def _build_prepare_settings(
    root: Path, cwd: Path, installs: list[InstallSpec], watch: list[Path], migrate_command: str = ""
) -> RawConfig:
    commands = [*(_build_install_command(cwd, install) for install in installs), migrate_command]
    return {
        "cwd": str(cwd.relative_to(root)) if cwd != root else "",
        "prepare": " && ".join(filter(None, commands)),
        "watch": [os.path.relpath(path, cwd) for path in watch],
    }


def _build_install_command(cwd: Path, install: InstallSpec) -> str:
    if install.directory == cwd:
        return install.prepare_command
    return f"(cd {shlex.quote(os.path.relpath(install.directory, cwd))} && {install.prepare_command})"


def _build_pipenv_settings(app: DetectedApp) -> RawConfig:
    return {"env": {"PIPENV_DONT_LOAD_ENV": "1"}} if _overrides_database_url(app) else {}


def _overrides_database_url(app: DetectedApp) -> bool:
    """Pipenv lets `.env` override the managed DATABASE_URL, so devkit must load that file instead."""
    return app.database.uses_postgres and "pipenv" in app.install.tools


def _convert_listed_service(root: Path, service: Service, all_installs: list[InstallSpec]) -> RawConfig:
    """A Procfile assumes that dependencies are installed and a virtualenv is active, so add both to `service`."""
    defaults = msgspec.to_builtins(Service())
    settings = {key: value for key, value in msgspec.to_builtins(service).items() if value != defaults[key]}
    cwd = (root / service.cwd).resolve()
    installs = [install for install in all_installs if cwd.is_relative_to(install.directory)]
    if not installs:
        return settings
    for install in installs:
        if install.has_python_manager:
            runner = install.python_command.removesuffix(" python")
            settings["command"] = f"{runner} sh -c {shlex.quote(settings['command'])}"
        elif install.python_command:
            activate = os.path.relpath((install.directory / install.python_command).with_name("activate"), cwd)
            settings["command"] = f". {shlex.quote(activate)} && {settings['command']}"
    watch = [install.directory / name for install in installs for name in install.watch]
    return settings | _build_prepare_settings(root, cwd, installs, watch)


def _add_database(root: Path, services: RawConfig, apps_by_name: dict[str, DetectedApp]) -> list[str]:
    """Add one PostgreSQL to `services` for the apps that can use it; the first migrates it. Returns notes."""
    clients = {name: app for name, app in apps_by_name.items() if app.database.uses_postgres}
    if not clients:
        return []
    database, owner = find_unused_name(services, "db"), next(iter(clients.values()))
    services[database] = {"kind": "postgres", **_build_database_steps(root, owner, []), **_build_pipenv_settings(owner)}
    for name in clients:
        services[name]["needs"] = [database]
    for name, app in {database: owner, **clients}.items():
        urls = dict.fromkeys(app.database.url_variables, f"${{services.{database}.url}}")
        services[name]["env"] = services[name].get("env", {}) | urls
    variables = dict.fromkeys(
        ["DATABASE_URL", *(key for app in clients.values() for key in app.database.url_variables)]
    )
    return [
        f"services.{database} is a PostgreSQL of this checkout's own, with its URL in {' and '.join(variables)}; "
        "`devkit ensure` fails if the migration would use any other database"
    ]


def _pop_secret_keys(env: dict[str, object]) -> list[str]:
    """Remove the keys with secret values from `env`, and return them."""
    keys = [key for key, value in env.items() if collect_secret_values({key: str(value)}) and "${" not in str(value)]
    for key in keys:
        del env[key]
    return keys


def _list_generated_secrets(app: DetectedApp) -> set[str]:
    """Return the keys for `secrets`: those that `app` needs, that can be random, and that its env files do not set."""

    def read_values(*names: str) -> dict[str, str]:
        entries = (entry for name in names for entry in envfile.read_entries(app.directory / name, strict=False))
        return {entry.key: entry.value for entry in entries}

    example_keys = read_values(".env.example", ".env.sample", ".env.template")
    needed_keys = {*app.secrets, *filter(_GENERATED_SECRET_KEY.fullmatch, example_keys)}
    return needed_keys - {key for key, value in read_values(".env", ".env.development").items() if value}
