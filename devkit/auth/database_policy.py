"""Refuses sign-in while the app's database is on another machine, unless `dev.database_hosts` lists its host.

The strongest evidence comes from inside the process that signs in, where `adapters/connection_guard.*` checks the app's
settings, its engines and each connection attempt. `DatabaseEvidence` decides where the guard cannot see.
"""

import socket
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

import msgspec

from devkit.auth.database_evidence import DatabaseEvidence
from devkit.auth.hosts import is_listed_host, normalize_host_patterns
from devkit.core.errors import UsageError
from devkit.frameworks.descriptor import LoginAdapter
from devkit.project import Project
from devkit.project.database_url import is_local_host
from devkit.services.environment import build_environment

_ADAPTER_DIRECTORY = Path(__file__).parent / "adapters"


class GuardSettings(msgspec.Struct):
    report_path: str
    allowed_hosts: list[str]
    database_hosts: set[str]  # a connection to one of these hosts or ports is a database connection
    database_ports: set[int]
    cache_ports: set[int]


class GuardEvent(msgspec.Struct):
    """`refused`: a remote database. `blocked`: another remote host. `checked`: a permitted database."""

    kind: Literal["refused", "blocked", "checked"]
    host: str


def require_local_database(project: Project) -> None:
    """For `login = "app"`, where sign-in runs in the app's own process and cannot be guarded."""
    DatabasePolicy(project, build_environment(project, project.front_service)).check_evidence(include_implicit=True)


class DatabasePolicy:
    """Checks one sign-in action, whose process has the environment `env`."""

    def __init__(self, project: Project, env: Mapping[str, str]) -> None:
        self._project, self._env = project, env
        self._allowed_hosts = project.config.dev.database_hosts
        self._evidence = DatabaseEvidence(project, env)
        self._events: list[GuardEvent] = []

    @contextmanager
    def guard_process(self, adapter: LoginAdapter | None) -> Iterator[dict[str, str]]:
        """Yield the variables that guard `adapter`, or the project's command if None. Raises if the guard ends it."""
        # The guard cannot see into arbitrary programs, nor into Prisma's native query engine.
        if not adapter or (adapter.runtime == "javascript" and self._evidence.uses_prisma()):
            self.check_evidence(include_implicit=not adapter)
        with tempfile.TemporaryDirectory(prefix="devkit-login-") as directory:
            report = Path(directory, "events.jsonl")
            report.touch()
            named_hosts = (each.endpoint.host.lower() for each in self._evidence.all_references)
            settings = GuardSettings(
                str(report),
                normalize_host_patterns(self._allowed_hosts),
                {host for host in named_hosts if not is_local_host(host)},
                self._evidence.list_database_ports(),
                self._evidence.list_cache_ports(),
            )
            variables = {"DEVKIT_CONNECTION_GUARD": msgspec.json.encode(settings).decode()}
            yield variables | ({} if adapter else self._get_preload_variables())
            self._events = msgspec.json.Decoder(GuardEvent).decode_lines(report.read_bytes())
        if host := self._find_event_host("refused"):
            raise self._create_error(host, f"the app's database is on {host}")
        if adapter and not any(event.kind == "checked" for event in self._events):
            # The adapter has written to no database, but its cookie would act as a user of the app's.
            self.check_evidence(include_implicit=False)

    def check_blocked_hosts(self) -> None:
        """Call after the login command has failed, which a connection that the guard blocked may have caused."""
        if host := self._find_event_host("blocked"):
            raise self._create_error(host, f"sign-in needs a connection to {host}, which may be the app's database")

    def check_evidence(self, *, include_implicit: bool) -> None:
        """Raise if the services are connected to a remote database, or name one and are connected to no local one."""
        connections = self._evidence.list_connections()
        used = self._evidence.list_used_references(include_implicit=include_implicit)
        remote_connections = [each for each in connections if not self._is_permitted(each.endpoint.host)]
        if remote_connections:
            addresses = self._resolve_allowed_hosts()
            remote_connections = [each for each in remote_connections if each.endpoint.host not in addresses]
        connected_kinds = {each.is_cache for each in connections} - {each.is_cache for each in remote_connections}
        named = [each for each in used if not self._is_permitted(each.endpoint.host)]
        for reference in [*(each for each in named if each.is_cache not in connected_kinds), *remote_connections]:
            host = reference.endpoint.host
            raise self._create_error(host, f"the app's database is on {host} (from {reference.source})")

    def _is_permitted(self, host: str) -> bool:
        return is_local_host(host.removeprefix("::ffff:")) or is_listed_host(host, self._allowed_hosts)

    def _resolve_allowed_hosts(self) -> set[str]:
        """A socket knows only its peer's IP address. Only names that the config allows are resolved."""
        named = [each.endpoint.host for each in self._evidence.all_references]
        addresses = set()
        for host in {*normalize_host_patterns(self._allowed_hosts), *named}:
            if is_listed_host(host, self._allowed_hosts) and not host.startswith(("*", "/")):
                with suppress(OSError, UnicodeError):
                    addresses |= {str(result[4][0]) for result in socket.getaddrinfo(host, None)}
        return addresses | {f"::ffff:{address}" for address in addresses}

    def _get_preload_variables(self) -> dict[str, str]:
        node_option = f"--require {msgspec.json.encode(str(_ADAPTER_DIRECTORY / 'connection_guard.cjs')).decode()}"
        return {
            "NODE_OPTIONS": f"{node_option} {self._env.get('NODE_OPTIONS', '')}".strip(),
            "PYTHONPATH": ":".join(filter(None, [str(_ADAPTER_DIRECTORY / "preload"), self._env.get("PYTHONPATH")])),
        }

    def _find_event_host(self, kind: str) -> str | None:
        return next((event.host for event in self._events if event.kind == kind), None)

    def _create_error(self, host: str, cause: str) -> UsageError:
        fix = (
            'point the app at a local database, such as a service with kind = "postgres"; or, if that host holds only '
            f'development data, set database_hosts = ["{host}"] under [dev] in devkit.toml'
        )
        message = f"{cause}; sign-in is refused because that host is not this machine"
        return UsageError("remote-database", self._project.mask(message), self._project.mask(fix))
