"""The address of each service of a checkout: the port that it leases, and the one that it listens on."""

import json
from collections.abc import Callable
from typing import NamedTuple

from devkit.core import processes, storage
from devkit.core.errors import ProjectError, UsageError
from devkit.core.log import reader
from devkit.project import Project, git
from devkit.project.checkout import PORTS_FILE
from devkit.project.config import DAEMON_NAME
from devkit.services import database, ports
from devkit.services.inherited_env import get_caller_env
from devkit.services.run import Run
lazy from devkit.services import service_output

Runs = dict[str, Run]


class Upstream(NamedTuple):
    scheme: str
    host: str
    port: int


class Addresses:
    """With `actual=False`, an address is as leased. That one is known before the service runs, and does not change."""

    def __init__(self, project: Project, lease: ports.Lease, runs: Runs) -> None:
        self.project, self.lease, self.runs = project, lease, runs
        self.base = lease.base
        self._scheme = "https" if project.config.https else "http"
        self.url = f"{self._scheme}://localhost:{self.base}" if project.front_service else None
        self.named_url = self.url and self.url.replace("localhost", f"{project.host_label}.localhost")

    def _get_endpoint(self, name: str, actual: bool) -> tuple[str, int]:
        leased, record = self.lease.slots[name], self.runs[name].record
        if actual and record and record.leased_port == leased and record.port:
            return record.scheme, record.port
        return "http", leased

    def get_port(self, name: str, *, actual: bool = True) -> int:
        return self._get_endpoint(name, actual)[1]

    def get_url(self, name: str, *, actual: bool = True) -> str:
        """Return the URL that a browser should use. A database's has no password."""
        if kind := self.project.config.services[name].kind:
            return database.format_url(kind, self.get_port(name))
        if name == self.project.front_service and self.url:
            return self.url
        return "{}://localhost:{}".format(*self._get_endpoint(name, actual))

    def get_display_url(self, name: str) -> str | None:
        """Return None for a worker, which does not listen on its port."""
        config, record = self.project.config, self.runs[name].record
        listens = record and (record.is_external or any(each.port == record.port for each in record.listeners))
        return self.get_url(name) if listens or config.services[name].kind or config.serves_pages(name) else None

    def get_extra_ports(self, name: str) -> dict[str, int]:
        return {each: self.lease.slots[f"{name}.{each}"] for each in self.project.config.services[name].ports}

    def get_main_url(self) -> str | None:
        """Return the proxy's URL or, with no proxy, that of the first service that serves pages."""
        config = self.project.config
        return self.url or next(map(self.get_url, filter(config.serves_pages, config.services)), None)

    def list_ports(self) -> list[int]:
        return sorted({*self.lease.slots.values(), *map(self.get_port, self.project.config.services)})

    def is_ports_file_outdated(self) -> bool:
        """Whether `.amp/dev-ports.json` differs from these addresses, unless git tracks it."""
        path = self.project.root / PORTS_FILE
        return not (path.is_file() and path.read_bytes() == self._encode_ports_file()) and not git.is_tracked(path)

    def write_ports_file(self) -> None:
        if self.is_ports_file_outdated():
            self.project.add_git_excludes()
            storage.write_atomically(self.project.root / PORTS_FILE, self._encode_ports_file(), 0o644)

    def _encode_ports_file(self) -> bytes:
        services = {
            name: {"port": self.get_port(name), "url": self.get_url(name), "ports": self.get_extra_ports(name)}
            for name in self.project.config.services
        }
        content = {"version": 1, "base": self.base, "url": self.get_main_url(), "services": services}
        return json.dumps(content, indent=2).encode() + b"\n"


def load_runs(project: Project) -> Runs:
    return {name: Run(project.state_directory, name) for name in (*project.config.services, DAEMON_NAME)}


def get_addresses(project: Project, runs: Runs | None = None) -> Addresses:
    """Return the addresses as last leased. Ports are leased now only if a service has none."""
    lease, runs = ports.read_lease(project.state_directory), runs or load_runs(project)
    if lease and lease.slots.keys() >= set(_list_slots(project)):
        return Addresses(project, lease, runs)
    addresses = lease_addresses(project, runs)[0]
    addresses.write_ports_file()
    return addresses


def needs_lease(project: Project, runs: Runs, *, strict: bool, may_move: bool) -> bool:
    """Whether `lease_addresses` would change the lease. This only reads."""
    lease = ports.read_lease(project.state_directory)
    request = _create_lease_request(project, lease, runs, strict, may_move)
    return not ports.is_lease_valid(lease, request, _create_port_check(lease, runs))


def lease_addresses(
    project: Project, runs: Runs, *, strict: bool = False, may_move: bool = True
) -> tuple[Addresses, list[str]]:
    """Lease the ports that the config needs, and replace those that foreign processes hold. Also return notes."""
    previous_lease = ports.read_lease(project.state_directory)
    request = _create_lease_request(project, previous_lease, runs, strict, may_move)
    lease, notes = ports.acquire_lease(project.state_directory, request, _create_port_check(previous_lease, runs))
    return Addresses(project, lease, runs), notes


def _create_lease_request(
    project: Project, lease: ports.Lease | None, runs: Runs, strict: bool, may_move: bool
) -> ports.LeaseRequest:
    preferred = {name: service.port for name, service in project.config.services.items() if service.port}
    request = ports.LeaseRequest(
        _list_slots(project), project.config.port, _get_requested_port(project), preferred, strict
    )
    if lease and not may_move and ports.requests_other_block(lease, request):
        if any(run.record and not run.get_exit_reason() for run in runs.values()):
            raise ProjectError("restart-needed", f"to move off port {lease.base} takes a restart", "devkit ensure")
    return request


def _create_port_check(lease: ports.Lease | None, runs: Runs) -> Callable[[str, int], bool]:
    """Return a predicate that is true if a port is free, or is held by the run that owns the slot."""
    ports_by_run: dict[str, set[int]] = {}

    def is_usable(slot: str, port: int) -> bool:
        run = runs[slot.partition(".")[0] or DAEMON_NAME]
        if run.find_listener(port, scan=False) or ports.is_free(port):
            return True
        if run.record and run.record.is_external:
            return bool(lease and lease.slots.get(slot) == port)
        if run.name not in ports_by_run or not run.record or not run.record.ready:
            listeners = processes.list_listeners(run.scan_processes()[1]) if run.directory.exists() else []
            ports_by_run[run.name] = {listener.port for listener in listeners}
        return port in ports_by_run[run.name] or ports.is_free(port)

    return is_usable


def _list_slots(project: Project) -> list[str]:
    slots = [ports.PROXY_SLOT] if project.front_service else []
    for name, service in project.config.services.items():
        slots += [name, *(f"{name}.{each}" for each in service.ports)]
    return slots


def _get_requested_port(project: Project) -> int | None:
    env = get_caller_env(project)
    for key in ("PORT", "CONDUCTOR_PORT"):
        if value := env.get(key, "").strip():
            if not (value.isdecimal() and len(value) < 6 and 0 < int(value) <= 65536 - ports.BLOCK_SIZE):
                raise UsageError("bad-port", f"{key}={value[:20]} is not a port from 1 to 65526", f"unset {key}")
            return int(value)
    return None


class _CachedUpstream(NamedTuple):
    upstream: Upstream
    listener: processes.Listener
    record_mtime: int
    # For a service that listens on another port than its leased one: that port, and whether it was free.
    leased_port_state: tuple[int, bool] | None

    def is_valid(self, record_mtime: int) -> bool:
        """Asks only the listener's process, and scans no others."""
        if self.leased_port_state and ports.is_free(self.leased_port_state[0]) != self.leased_port_state[1]:
            return False
        return self.record_mtime == record_mtime and self.listener.is_still_open()


_upstream_cache: dict[tuple[str, str], _CachedUpstream] = {}


def resolve_upstream(project: Project, name: str) -> Upstream:
    """Return the address that service `name` listens on now, never that of a foreign process on its port."""
    key, record_mtime = (project.id, name), _get_record_mtime(project, name)
    if (cached := _upstream_cache.get(key)) and cached.is_valid(record_mtime):
        return cached.upstream
    run = Run(project.state_directory, name)
    if not (record := run.record) or not record.port:
        raise ProjectError("service-down", f"{name} is not running", "devkit ensure")
    if record.is_external:
        return Upstream(record.scheme, "localhost", record.port)
    listener, leased_port_state = None, None
    if record.leased_port and record.port != record.leased_port and not record.is_port_pinned:
        # It announced another port, but its leased port has priority once it listens there.
        is_free = ports.is_free(record.leased_port)
        listener, leased_port_state = (
            None if is_free else run.find_listener(record.leased_port),
            (record.leased_port, is_free),
        )
    if listener := listener or run.find_listener(record.port):
        upstream = Upstream(record.scheme, listener.host, listener.port)
        _upstream_cache[key] = _CachedUpstream(upstream, listener, record_mtime, leased_port_state)
        return upstream
    exit_reason = run.get_exit_reason()
    if not (exit_reason or record.ready or record.failed):
        raise ProjectError("service-down", f"{name} is starting", f"devkit logs --tag {name}")
    lines = service_output.read_recent_lines(project, name, record.cursor)
    raise ProjectError(
        "service-down", f"{name} {exit_reason or 'is not listening'}\n{reader.format_excerpt(lines)}", "devkit ensure"
    )


def _get_record_mtime(project: Project, name: str) -> int:
    try:
        return (project.state_directory / "runs" / name / "record.json").stat().st_mtime_ns
    except FileNotFoundError:
        return 0
