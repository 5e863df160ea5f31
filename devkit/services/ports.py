"""Port leases. Each checkout has its own lease file, so a warm command reads only one.

Leases change only under one per-user lock, and no two leases share a port.
"""

import errno
import math
import os
import socket
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import msgspec

from devkit.core import processes, storage
from devkit.core.errors import MachineError, ProjectError

BLOCK_SIZE = 10
PROXY_SLOT = ""  # the slot of the base port
# The Fetch standard's "bad ports" from 1024 up: browsers refuse to connect to them.
BROWSER_BLOCKED_PORTS = frozenset(
    {1719, 1720, 1723, 2049, 3659, 4045, 4190, 5060, 5061, 6000, 6566, *range(6665, 6670), 6679, 6697, 10080}
)
_PORT_LIMIT = 65_536
_FIRST_UNPRIVILEGED_PORT = 1024
_LOCK_TIMEOUT_SECONDS = 60

type UsabilityCheck = Callable[[str, int], bool]  # whether a port is free, or held by the given slot's own run


class Lease(storage.VersionedStruct, rename={"configured_port": "configured", "requested_port": "asked"}):
    base: int
    size: int
    configured_port: int
    requested_port: int | None
    slots: dict[str, int]  # the port of each `SERVICE` or `SERVICE.PORT_NAME`
    preferred: dict[str, int] = {}

    @property
    def block(self) -> range:
        return range(self.base, self.base + self.size)

    @property
    def ports(self) -> set[int]:
        return {*self.block, *self.slots.values()}


class LeaseRequest(msgspec.Struct, frozen=True):
    slots: list[str]
    configured_port: int
    requested_port: int | None = None
    preferred: dict[str, int] = {}
    strict: bool = False


def is_free(port: int) -> bool:
    """Whether `port` is free for IPv4 and IPv6. On macOS a wildcard and a loopback bind do not conflict."""
    for host in ("127.0.0.1", "0.0.0.0", "::1", "::"):
        try:
            with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                probe.bind((host, port))
        except OSError as error:
            if error.errno in (errno.EADDRINUSE, errno.EACCES):
                return False
    return True


def read_lease(state_directory: Path) -> Lease | None:
    return storage.load_struct(state_directory / "lease.json", Lease)


def is_lease_valid(lease: Lease | None, request: LeaseRequest, is_usable: UsabilityCheck) -> bool:
    """Whether `acquire_lease` would return `lease` unchanged."""
    if not lease or requests_other_block(lease, request):
        return False
    has_same_slots = lease.slots.keys() == set(request.slots) and lease.preferred == request.preferred
    return has_same_slots and all(is_usable(slot, port) for slot, port in lease.slots.items())


def acquire_lease(
    state_directory: Path,
    request: LeaseRequest,
    is_usable: UsabilityCheck,
) -> tuple[Lease, list[str]]:
    """Returns the checkout's lease, and a note for each port that had to change."""
    lease = read_lease(state_directory)
    if lease and is_lease_valid(lease, request, is_usable):
        return lease, []
    with storage.lock_file(state_directory.parent / "ports.lock", _LOCK_TIMEOUT_SECONDS):
        port_owners = {
            port: directory
            for directory in state_directory.parent.iterdir()
            if directory != state_directory and (other_lease := read_lease(directory))
            for port in other_lease.ports
        }
        lease, notes = allocate_lease(read_lease(state_directory), request, is_usable, port_owners)
        storage.save_struct(state_directory / "lease.json", lease)
    return lease, notes


def requests_other_block(lease: Lease, request: LeaseRequest) -> bool:
    start_port = _resolve_requested_port(lease, request) or request.configured_port
    return start_port != (lease.base if request.strict else lease.requested_port or lease.configured_port)


def _resolve_requested_port(lease: Lease | None, request: LeaseRequest) -> int | None:
    """A PORT that is already in `lease` requests no change."""
    if lease and (request.requested_port is None or request.requested_port in lease.ports):
        is_config_unchanged = request.configured_port == lease.configured_port
        return lease.requested_port if is_config_unchanged or request.requested_port else None
    return request.requested_port


def allocate_lease(
    lease: Lease | None, request: LeaseRequest, is_usable: UsabilityCheck, port_owners: Mapping[int, Path]
) -> tuple[Lease, list[str]]:
    """Keep as much of `lease` as is still usable, or else take the first free block.

    `port_owners` maps each port that another checkout has leased to that checkout's state directory.
    """
    allocator = _PortAllocator(request, _resolve_requested_port(lease, request), is_usable, port_owners)
    renewed_lease = allocator.renew_lease(lease) if lease and not requests_other_block(lease, request) else None
    return renewed_lease or allocator.allocate_free_block(), allocator.notes


class _PortAllocator:
    def __init__(
        self,
        request: LeaseRequest,
        requested_port: int | None,
        is_usable: UsabilityCheck,
        port_owners: Mapping[int, Path],
    ) -> None:
        self._request, self._requested_port = request, requested_port
        self._is_usable, self._port_owners = is_usable, port_owners
        self._size = math.ceil(len({PROXY_SLOT, *request.slots}) / BLOCK_SIZE) * BLOCK_SIZE
        self.notes: list[str] = []

    def renew_lease(self, lease: Lease) -> Lease | None:
        """A lease with the same base port, or None if that block cannot hold the request."""
        slots = self._select_retained_slots(lease)
        required_ports = list(range(lease.block.stop, lease.base + self._size))
        if PROXY_SLOT in self._request.slots:
            required_ports.append(lease.base)
        if lease.base + self._size > _PORT_LIMIT or self._find_unavailable_port(required_ports, [PROXY_SLOT]):
            return None
        return self._assign_slots(lease.base, max(self._size, lease.size), slots)

    def allocate_free_block(self) -> Lease:
        # A PORT inside the old block is outside the new one, where it must not count as a request to move again.
        self._requested_port = self._request.requested_port or self._requested_port
        start_port = self._requested_port or self._request.configured_port
        all_slots = [PROXY_SLOT, *self._request.slots]
        first_conflict = None
        for base in range(start_port, _PORT_LIMIT + 1 - self._size, BLOCK_SIZE):
            conflict = self._find_unavailable_port(range(base, base + self._size), all_slots)
            if not conflict and (lease := self._assign_slots(base, self._size, {})):
                if first_conflict:
                    self.notes.append(
                        f"{self._describe_conflict(first_conflict)}; using {base} instead of {start_port}"
                    )
                return lease
            if self._request.strict:
                reason = self._describe_conflict(conflict) if conflict else f"the ports from {start_port} are in use"
                raise _create_port_taken_error(reason)
            first_conflict = first_conflict or conflict
        raise MachineError("no-free-ports", f"found no {self._size} free ports in a row from {start_port}", "devkit gc")

    def _select_retained_slots(self, lease: Lease) -> dict[str, int]:
        """The slots of `lease` that are still requested and whose ports are available."""
        slots = {}
        for slot, port in lease.slots.items():
            if slot not in self._request.slots or lease.preferred.get(slot) != self._request.preferred.get(slot):
                continue
            if self._is_available(port, [slot]):
                slots[slot] = port
            elif self._request.strict:
                raise _create_port_taken_error(self._describe_conflict(port))
            else:
                self.notes.append(f"{self._describe_conflict(port)}; {slot or 'the proxy'} moves off it")
        return slots

    def _assign_slots(self, base: int, size: int, slots: dict[str, int]) -> Lease | None:
        """Complete `slots` with preferred ports and ports of the block. None if too few are available."""
        request = self._request
        if PROXY_SLOT in request.slots:
            slots[PROXY_SLOT] = base
        for slot in request.slots:
            if slot in slots:
                continue
            preferred_port = request.preferred.get(slot)
            candidates = filter(None, (preferred_port, *range(base + 1, base + size)))
            unassigned_ports = (port for port in candidates if port not in slots.values())
            if not (port := next((port for port in unassigned_ports if self._is_available(port, [slot])), None)):
                return None
            if preferred_port and port != preferred_port and not self._is_available(preferred_port, [slot]):
                self.notes.append(f"{self._describe_conflict(preferred_port)}; {slot} gets {port}")
            slots[slot] = port
        return Lease(base, size, request.configured_port, self._requested_port, slots, request.preferred)

    def _find_unavailable_port(self, ports: Iterable[int], slots: list[str]) -> int | None:
        return next((port for port in ports if not self._is_available(port, slots)), None)

    def _is_available(self, port: int, slots: list[str]) -> bool:
        """Whether any of `slots` can use `port`."""
        if port in self._port_owners or port in BROWSER_BLOCKED_PORTS:
            return False
        return any(self._is_usable(slot, port) for slot in slots)

    def _describe_conflict(self, port: int) -> str:
        if port in self._port_owners:
            return f"port {port} is leased by {_describe_checkout(self._port_owners[port])}"
        if port in BROWSER_BLOCKED_PORTS:
            return f"browsers refuse port {port}"
        if port < _FIRST_UNPRIVILEGED_PORT and os.getuid() != 0:
            return f"port {port} needs root"
        return f"port {port} is held by {processes.describe_port_owner(port)}"


def _describe_checkout(state_directory: Path) -> str:
    root_file = state_directory / "root"
    root = os.fsdecode(root_file.read_bytes()) if root_file.exists() else "another checkout"
    return root if os.path.isdir(root) else f"{root} (gone: `devkit gc` frees it)"


def _create_port_taken_error(reason: str) -> ProjectError:
    fix = "set another PORT, or leave out --strict-port to take the next free block"
    return ProjectError("port-taken", reason, fix)
