"""Infers an app's database hosts from outside its process: from its environment, its source and its open sockets."""

import itertools
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import psutil

from devkit.core import operating_system, processes
from devkit.project import Project, envfile
from devkit.project.checkout import FRAMEWORK_ENV_FILES
from devkit.project.config import LoginCommand
from devkit.project.database_url import Endpoint, is_local_host, parse_endpoints
from devkit.project.login_detection import MAX_FILES, walk_source_files
from devkit.services.run import Run

CACHE_PORTS = frozenset({6379, 6380, 11211, 26379})
DATABASE_PORTS = CACHE_PORTS | {1433, 1521, 3306, 5432, 5433, 6432, 6543, 7687, 9042, 25060, 26257, 27017}
_MAX_SOURCE_DEPTH = 8
_MAX_SOURCE_BYTES = 100_000
_SCHEME = (
    r"(?:jdbc:|prisma\+)?(?:postgres(?:ql)?|postgis|p(?:g)?sql|cockroach(?:db)?|mysql2?|trilogy|mariadb|mssql|sqlserver"
    r"|oracle|mongodb|rediss?|valkeys?|libsql|prisma|ecto|neo4j|bolt)(?:\+\w+)?://"
)
_DATABASE_URL = re.compile(rf"(?<![\w+]){_SCHEME}[^\s\"'`]+", re.I)
_DATABASE_WORD = r"(?:DATABASE|DB|PG|POSTGRES(?:QL)?|MYSQL|MARIADB|MSSQL|MONGO(?:DB)?|REDIS|VALKEY|KV|SUPABASE|CONVEX)"
_HOST_VARIABLE = re.compile(rf"(?:\w*_)?{_DATABASE_WORD}_*(?:HOST(?:NAME|ADDR)?|SERVER)", re.I)
_URL_VARIABLE = re.compile(rf"(?:\w*_)?{_DATABASE_WORD}(?:_REST(?:_API)?)?_(?:UR[LI]|DSN)|ConnectionStrings__\w+", re.I)
# Frameworks and drivers read these although no line of the app names them.
_IMPLICIT_VARIABLE = re.compile(r"DATABASE_URL|PGHOST(?:ADDR)?|SPRING_DATASOURCE_URL|ConnectionStrings__\w+")
_CODE_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".tsx", ".rb", ".php", ".go", ".rs", ".prisma")
_SOURCE_SUFFIXES = (*_CODE_SUFFIXES, ".ex", ".exs", ".java", ".kt", ".cs", ".properties", ".yml", ".yaml")
# Files that the development server does not load.
_UNLOADED_PATH = re.compile(
    r"(?:^|[/._-])(?:prod|production|staging|deploy|test|spec|compose)[/._-]|(?:^|/)(?:scripts|docs|dist|build|vendor)/"
    r"|(?:prisma|drizzle)\.config\."
)
# Comments, and the URLs that Prisma uses for migrations only.
_IGNORED_TEXT = re.compile(
    r"^[ \t]*(?:directUrl|shadowDatabaseUrl)\b.*|(?:^|\s)(?:#|//).*|^[ \t]*(?:/\*|\*[ /]).*", re.M
)
_OVERRIDING_LOADER = re.compile(r"overr?(?:ide|write)\s*[=:]\s*true|dotenv\.overload|dotenv_values", re.I)
_HOST_FLAG = re.compile(r"\b(?:psql|mysql|mariadb|redis-cli|mongosh)\b[^|;&\n]*?\s(?:-h\s*|--host[= ])([\w.-]+)")


class DatabaseReference(NamedTuple):
    endpoint: Endpoint
    source: str  # the variable or file that names `endpoint`
    is_cache: bool


class DatabaseEvidence:
    """`env` is the environment of the process that signs in."""

    def __init__(self, project: Project, env: Mapping[str, str]) -> None:
        self._project, self._env = project, env
        services = project.config.services.values()
        self._directories = list(dict.fromkeys([project.root, *(project.root / each.cwd for each in services)]))

    @cached_property
    def all_references(self) -> list[DatabaseReference]:
        """Every database that a variable names, used or not. Only a connection to one of these proves anything."""
        files = [path for directory in self._directories for path in envfile.list_files(directory)]
        candidates = envfile.read_candidates(files, self._env)
        variables = [*self._env.items(), *((key, value) for key, values in candidates.items() for value in values)]
        return [reference for key, value in variables for reference in _parse_variable(key, value)]

    def list_used_references(self, *, include_implicit: bool) -> list[DatabaseReference]:
        """The remote databases that the app's source or commands name, directly or through a variable."""
        text = "\n".join(self._sources.values())
        used = [
            reference
            for key, value in self._list_effective_variables(bool(_OVERRIDING_LOADER.search(text)))
            for reference in _parse_variable(key, value)
            if not is_local_host(reference.endpoint.host)
            if (include_implicit and _IMPLICIT_VARIABLE.fullmatch(key))
            or re.search(rf"(?<!\w){re.escape(key)}(?!\w)", text, re.I)
        ]
        used += self._list_literal_references()
        return [reference for reference in used if not self._is_compose_service(reference.endpoint.host)]

    def list_connections(self) -> list[DatabaseReference]:
        """The open connections from the checkout's services to a database port."""
        cache_ports, database_ports = self.list_cache_ports(), self.list_database_ports()
        return [
            DatabaseReference(Endpoint(address, port), f"an open connection of {name}", port in cache_ports)
            for name, service in self._project.config.services.items()
            if not service.kind
            for process in Run(self._project.state_directory, name).list_processes()
            for address, port in operating_system.list_tcp_peers(process)
            if port in database_ports
        ]

    def list_database_ports(self) -> set[int]:
        return {*DATABASE_PORTS, *(each.endpoint.port or 0 for each in self.all_references)} - {0, 80, 443}

    def list_cache_ports(self) -> set[int]:
        return {*CACHE_PORTS, *(each.endpoint.port or 0 for each in self.all_references if each.is_cache)} - {0}

    def uses_prisma(self) -> bool:
        return any(name.endswith(".prisma") for name in self._sources)

    @cached_property
    def _servers(self) -> list[tuple[list[str], dict[str, str]]]:
        """The arguments and environment of each listening process, which include what a start script has set."""
        servers = []
        for name, service in self._project.config.services.items():
            tree = [] if service.kind else Run(self._project.state_directory, name).list_processes()
            listening_pids = {listener.pid for listener in processes.list_listeners(tree)}
            for process in (each for each in tree if each.pid in listening_pids):
                with suppress(psutil.Error):
                    arguments = operating_system.query_process(process.cmdline)
                    servers.append((arguments, operating_system.query_process(process.environ)))
        return servers

    def _is_named_env_file(self, path: Path) -> bool:
        """Whether a command or the source loads `path` by name. Source names a production file only conditionally."""
        name = re.compile(rf"{re.escape(path.name)}(?![\w.])")
        if _UNLOADED_PATH.search(f"{path.name}."):
            return bool(name.search(self._sources[self._project.config_source]))
        return any(path.name in text and name.search(text) for text in self._sources.values())

    def _list_effective_variables(self, files_override: bool) -> Iterator[tuple[str, str]]:
        yield from self._env.items()
        for _, environment in self._servers:
            yield from environment.items()
        for directory in self._directories:
            paths = [directory / name for name in (".flaskenv", *FRAMEWORK_ENV_FILES)]
            paths += [
                path for path in envfile.list_files(directory) if path not in paths and self._is_named_env_file(path)
            ]
            entries = [entry for path in paths for entry in envfile.read_entries(path, strict=False)]
            if files_override:
                # Which file the loader reads is unknown, so each one counts.
                for key, values in envfile.read_candidates(paths, self._env).items():
                    yield from ((key, value) for value in values)
            else:
                resolved = envfile.resolve_entries(entries, self._env, strict=False)
                yield from ((key, value) for key, value in resolved.items() if key not in self._env)

    def _list_literal_references(self) -> Iterator[DatabaseReference]:
        for name, text in self._sources.items():
            is_config = name == self._project.config_source
            if not is_config and not name.endswith((*_CODE_SUFFIXES, ".sh")):
                continue
            for line in text.splitlines():
                # On a line that reads the environment, a URL is a default that may not apply.
                if "://" in line and not re.search(r"env|config\(", _DATABASE_URL.sub("", line), re.I):
                    for url in _DATABASE_URL.findall(line):
                        yield from _parse_url(url, name)
                if is_config or name.endswith(".sh"):
                    yield from (DatabaseReference(Endpoint(host), name, False) for host in _HOST_FLAG.findall(line))

    @cached_property
    def _sources(self) -> dict[str, str]:
        """The commands and the source files without their comments, by path from the project's root."""
        config, root = self._project.config, self._project.root
        commands = [service.command or "" for service in config.services.values()]
        commands += [
            str(value) for service in config.services.values() for value in service.env.values() if "$" in str(value)
        ]
        commands += [" ".join(arguments) for arguments, _ in self._servers]
        if isinstance(config.dev.login, LoginCommand):
            commands.append(config.dev.login.command)
        walks = (walk_source_files(directory, _SOURCE_SUFFIXES, _MAX_SOURCE_DEPTH) for directory in self._directories)
        names = (os.path.relpath(path, root) for walk in walks for path in itertools.islice(walk, MAX_FILES))
        loaded = [name for name in names if not _UNLOADED_PATH.search(name)]
        scripts = re.findall(r"(?<![\w./-])[\w./-]{1,200}\.\w{1,4}\b", " ".join(commands))
        sources = {self._project.config_source: "\n".join(commands)}
        for name in dict.fromkeys([*loaded, *(name for name in scripts if name.endswith((*_SOURCE_SUFFIXES, ".sh")))]):
            sources.setdefault(name, _IGNORED_TEXT.sub("", _read_head(root / name)))
        return sources

    def _is_compose_service(self, host: str) -> bool:
        """Whether `host` is the name by which containers on this machine reach one of the project's own."""
        if "." in host or is_local_host(host):
            return False
        files = (path for directory in self._directories for path in directory.glob("*compose*.y*ml"))
        return any(re.search(rf"^ +{re.escape(host)}:\s*$", _read_head(path), re.M) for path in files)


def _read_head(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(_MAX_SOURCE_BYTES).decode("utf-8-sig", errors="replace")
    return ""


def _parse_variable(key: str, value: str) -> list[DatabaseReference]:
    value = value.strip()
    if _DATABASE_URL.match(value) or _URL_VARIABLE.fullmatch(key):
        return _parse_url(value, key)
    if _HOST_VARIABLE.fullmatch(key) and re.fullmatch(r"[\w.:,\[\]-]+", value):
        return _parse_url(f"database://{value}", key)
    return []


def _parse_url(url: str, source: str) -> list[DatabaseReference]:
    """Nothing for a `url` that does not parse, such as a template: no driver could connect with it."""
    is_cache = bool(re.match(r"redis|valkey", url, re.I) or re.search(r"REDIS|VALKEY", source))
    try:
        return [DatabaseReference(endpoint, source, is_cache) for endpoint in parse_endpoints(url)]
    except ValueError:
        return []
