"""Detects from sockets whether a silent server has a request open, or a debugger attached."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress

import psutil

from devkit.core import operating_system
from devkit.services.run import Run

_SCAN_INTERVAL_SECONDS = 0.5


class RequestMonitor:
    """Tracks the open requests of a silent `run`. After they end, it has `grace_seconds` to respond."""

    def __init__(self, run: Run, grace_seconds: float) -> None:
        self._run, self._grace_seconds = run, grace_seconds
        self._next_scan_time = self._grace_deadline = 0.0
        self._was_open_at_last_timeout = False
        self.is_open = False  # as of the last scan

    def explains_silence(self, probe_ports: set[int]) -> bool:
        """`probe_ports` are the local ports of our own unanswered probes."""
        if time.monotonic() >= self._next_scan_time:
            self._scan_sockets(probe_ports)
        return self.is_open or time.monotonic() < self._grace_deadline

    def explains_command_timeout(self) -> bool:
        """Call this once the health command has been killed: until then, its own connection looks like a client's."""
        was_open = self._was_open_at_last_timeout
        self._scan_sockets(set())
        self._was_open_at_last_timeout = self.is_open
        return self.is_open or was_open

    def _scan_sockets(self, probe_ports: set[int]) -> None:
        record, was_open = self._run.record, self.is_open
        if not record or record.role != "service":
            return
        if record.is_external:
            self.is_open = has_local_client(record.port)
        else:
            self.is_open = has_open_request(self._run.list_processes(), probe_ports)
        self._next_scan_time = time.monotonic() + _SCAN_INTERVAL_SECONDS
        if was_open and not self.is_open:
            self._grace_deadline = time.monotonic() + self._grace_seconds


def has_open_request(processes: Iterable[psutil.Process], probe_ports: set[int]) -> bool:
    """Whether `processes` are serving a client. `probe_ports` are the local ports of our own probes.

    Either another client is connected to any port of theirs, a debugger's included, or they hold a connection and
    accept no more: a one-thread server stays in its handler after the client has disconnected.
    """
    sockets = []
    for process in processes:
        with suppress(psutil.Error):
            sockets += process.net_connections("tcp")
    listening_ports = {each.laddr.port for each in sockets if each.laddr and each.status == psutil.CONN_LISTEN}
    # The status of each accepted connection, by the client's port.
    accepted: dict[int, str] = {}
    internal_ports = set()  # of connections from one of `processes` to another
    for each in sockets:
        if each.laddr and each.raddr:
            if each.laddr.port in listening_ports:
                accepted[each.raddr.port] = each.status
            else:
                internal_ports.add(each.laddr.port)
    client_ports = accepted.keys() - internal_ports
    if any(accepted[port] == psutil.CONN_ESTABLISHED for port in client_ports - probe_ports):
        return True
    return bool(client_ports and probe_ports - client_ports)


def has_local_client(port: int | None) -> bool:
    """Whether another process is connected to `port`. For a server whose own sockets are hidden, as in a container."""
    return port is not None and any(
        status == psutil.CONN_ESTABLISHED and remote_port == port and pid != os.getpid()
        for pid, status, _, remote_port in operating_system.iterate_tcp_sockets()
    )
