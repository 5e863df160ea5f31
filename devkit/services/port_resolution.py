"""Finds the port on which a service listens, and sets `record.port` to it, in memory only."""

import time
from collections.abc import Callable

from devkit.core import processes
from devkit.services.probe import ProbeResult, accepts_connections
from devkit.services.run import Run, RunRecord
from devkit.services.service_output import StartupLogScanner
from devkit.services.service_spec import ServiceSpec

_SCAN_INTERVAL_SECONDS = 0.2


class PortResolver:
    def __init__(self, spec: ServiceSpec, run: Run, log_scanner: StartupLogScanner) -> None:
        self._spec, self._run, self._log_scanner = spec, run, log_scanner
        self._last_scan_time = 0.0

    def resolve_host(self, record: RunRecord) -> str | None:
        """The address of the run's listener on `record.port`, or None if it has none yet."""
        if record.is_external:
            return "localhost"
        if record.port == record.leased_port and (listener := self._run.find_listener(record.port, scan=False)):
            return listener.host
        # A scan is slow, so a starting service is scanned only once its leased port accepts connections.
        should_scan = record.ready or record.is_port_pinned or _is_leased_port_open(record)
        if should_scan and (listener := self._find_own_listener(record)):
            return listener.host
        return self.adopt_announced_port(record)

    def adopt_announced_port(self, record: RunRecord, *, immediately: bool = False) -> str | None:
        """Switch to a port that the service has printed and listens on, and return that listener's address."""
        announced_ports = self._log_scanner.list_announced_ports(immediately=immediately)
        is_scan_due = immediately or time.monotonic() - self._last_scan_time > _SCAN_INTERVAL_SECONDS
        if not (announced_ports and is_scan_due):
            return None
        self._last_scan_time = time.monotonic()
        hosts = {listener.port: listener.host for listener in self._run.scan_listeners()}
        if port := next((port for port in announced_ports if port in hosts), None):
            record.port = port
            return hosts[port]
        return None

    def revert_unconfirmed_port(self, record: RunRecord) -> None:
        """Call after an inconclusive probe: an adopted port may not be the one that serves the app."""
        if record.port and record.port != record.leased_port and not record.ready and len(record.listeners) > 1:
            self._log_scanner.demote_port(record.port)
            record.port, record.is_port_pinned = record.leased_port, False

    def switch_to_frontend_port(self, record: RunRecord, result: ProbeResult, poll_loaded: Callable[[], bool]) -> bool:
        """Handle a command that starts an API on $PORT and a front end on a port that it prints.

        Returns whether the service must be probed again. `poll_loaded` waits briefly, and returns whether the
        service's processes have finished starting.
        """
        if self._spec.health.kind != "page" or self._spec.settings.mentions_port or record.is_external:
            return False
        if record.port == record.leased_port and result.is_page:
            return False  # this is the app; another announced port may be a Storybook
        if result.status == 404 and record.port and record.port != record.leased_port:  # this port serves only assets
            self._log_scanner.page_ports.pop(record.port, None)
            if record.is_port_pinned:
                record.is_port_pinned = False
                return True
        if record.is_port_pinned:
            return False
        self._wait_for_announcements(record, poll_loaded)
        probed_port = record.port
        if port := self._find_frontend_port(record):
            record.port, record.is_port_pinned = port, True
        return record.port != probed_port

    def describe_unexpected_ports(self, record: RunRecord) -> str:
        """A clause that lists the ports on which the service listens instead of `record.port`, or an empty string."""
        if not self._spec.health.needs_listener or record.is_external or self._run.find_listener(record.port):
            return ""
        ports = ", ".join(dict.fromkeys(str(listener.port) for listener in record.listeners))
        return f"; it holds {ports}, not $PORT" if ports else ""

    def _find_own_listener(self, record: RunRecord) -> processes.Listener | None:
        """Prefers the leased port to an adopted one, unless that is pinned."""
        has_adopted_port = record.port != record.leased_port
        if not has_adopted_port or (not record.is_port_pinned and _is_leased_port_open(record)):
            if listener := self._run.find_listener(record.leased_port):
                record.port = record.leased_port
                return listener
        return self._run.find_listener(record.port) if has_adopted_port else None

    def _wait_for_announcements(self, record: RunRecord, poll_loaded: Callable[[], bool]) -> None:
        """Waits only if the command runs several programs and none has announced the leased port for its pages."""
        while record.leased_port not in self._log_scanner.page_ports and processes.has_siblings(
            self._run.list_processes()
        ):
            is_loaded = poll_loaded()
            self._log_scanner.read_new_lines()
            if is_loaded:
                return

    def _find_frontend_port(self, record: RunRecord) -> int | None:
        page_ports = self._log_scanner.page_ports
        if not page_ports or record.leased_port in page_ports:
            return None
        listening_ports = {listener.port for listener in self._run.scan_listeners()}
        return next((port for port in page_ports if port in listening_ports), None)


def _is_leased_port_open(record: RunRecord) -> bool:
    return accepts_connections("localhost", record.leased_port or 0)
