"""Keeps a Procfile that devkit picked by itself from migrating a database on another machine."""

import re
from contextlib import suppress

from devkit.core.errors import ProjectError
from devkit.project import Project, envfile
from devkit.services.env_exports import EnvExports
from devkit.services.inherited_env import get_caller_env
lazy from devkit.project import procfile
lazy from devkit.project.database_url import is_local_host, parse_endpoints

_DATABASE_URL = re.compile(r"(jdbc:)?(postg\w+|prisma|mysql2?|mariadb|mongodb|mssql|sqlserver|libsql)(\+\w+)?://", re.I)
_HOST_KEY = re.compile(r"(PG|(POSTGRES|MYSQL|DB|DATABASE)_)HOST")


def check_migrations(project: Project) -> None:
    """Raise if `project` runs from a `Procfile` that migrates, and a variable names a remote database."""
    if project.config_source != "Procfile" or not (name := procfile.find_migration(project.config, project.root)):
        return
    exports = EnvExports(project, get_caller_env(project))
    exported = exports.resolve_entries(".", {}) | exports.caller_env
    # The process may load any other env file, but that does not override an exported variable.
    candidates = envfile.read_candidates(envfile.list_files(project.root), exported)
    for key, values in (candidates | {key: {value} for key, value in exported.items()}).items():
        for value in sorted(values):
            if host := _find_remote_host(key, value):
                raise ProjectError(
                    "unmanaged-database",
                    f"{name} in Procfile migrates a database, and {key} names {host}, which is not this machine",
                    f"set {key} to a local database in {envfile.LOCAL_FILE} or your shell, "
                    "or put the command for development in Procfile.dev",
                )


def _find_remote_host(key: str, value: str) -> str | None:
    hosts = [value] if _HOST_KEY.fullmatch(key) else []
    if _DATABASE_URL.match(value):
        hosts = ["an address that cannot be parsed"]
        with suppress(ValueError):
            hosts = [endpoint.host for endpoint in parse_endpoints(value)]
    return next((host for host in hosts if not is_local_host(host)), None)
