"""Runs a service's health check repeatedly, and keeps the last result."""

import time

from devkit.core import http_client, processes, subprocesses
from devkit.core.cancellation import CancellationToken
from devkit.core.http_client import Origin
from devkit.core.log import reader
from devkit.project import Checkout
from devkit.services import service_output
from devkit.services.port_resolution import PortResolver
from devkit.services.probe import PASSED, UNREACHABLE, Probe, ProbeResult, accepts_connections
from devkit.services.run import Run, RunRecord
from devkit.services.service_spec import ServiceSpec

# A service with no other check has started once it has run for the minimum, and is idle or has run for the maximum.
_MIN_UPTIME_SECONDS = 0.3
_MAX_LOADING_SECONDS = 3
_REQUIRED_IDLE_SAMPLES = 5
_FALLBACK_PATH = "/__devkit-is-anyone-there"


class HealthChecker:
    """A probe stays pending until it has a result, so a slow response is never discarded."""

    def __init__(self, checkout: Checkout, spec: ServiceSpec, run: Run) -> None:
        self._checkout, self._spec, self._run = checkout, spec, run
        cursor = run.record.cursor if run.record else reader.Cursor()
        self._log_scanner = service_output.StartupLogScanner(checkout, spec, cursor)
        self.port_resolver = PortResolver(spec, run, self._log_scanner)
        self.min_uptime_seconds = _MIN_UPTIME_SECONDS
        self.pending_probe: Probe | None = None
        self._fallback_probe: Probe | None = None
        self.last_result = UNREACHABLE
        self._last_result_time = self.fallback_start_time = time.monotonic()
        self._idle_sample_count = 0
        self._work_sampler = processes.WorkSampler()

    def poll_result(self, record: RunRecord, timeout: float) -> ProbeResult | None:
        """Wait up to `timeout` seconds for the pending probe, starting one if there is none."""
        poll_time = time.monotonic()
        if not record.ready:
            self._log_scanner.read_new_lines()
        self.pending_probe = self.pending_probe or self._start_probe(record, self._spec.health.target)
        if not (self.pending_probe and (result := self.pending_probe.wait_for_result(timeout))):
            return None
        if result != self.last_result:
            self.last_result, self._last_result_time = result, poll_time
        self.pending_probe = None
        return result

    def get_last_result_age(self) -> float:
        """Seconds since the result last changed."""
        return time.monotonic() - self._last_result_time

    def start_fallback_probe(self, record: RunRecord) -> None:
        """While `/` is pending, request another path once, to distinguish a slow page from a silent server."""
        if self.pending_probe and not self._fallback_probe and self._spec.health.kind == "page":
            self._fallback_probe = self._start_probe(record, _FALLBACK_PATH)
            self.fallback_start_time = time.monotonic()

    def has_fallback_response(self) -> bool:
        result = self._fallback_probe.wait_for_result(0) if self._fallback_probe else None
        return result is not None and result.kind == "passed"

    def get_probe_ports(self) -> set[int]:
        """The local ports of the probes that are connected."""
        return {probe.local_port for probe in self._list_probes() if probe.local_port}

    def cancel_probes(self) -> None:
        for probe in self._list_probes():
            probe.cancellation.cancel()

    def has_finished_loading(self, record: RunRecord, timeout: float = _MAX_LOADING_SECONDS) -> bool:
        """Counts consecutive idle samples, not seconds: on a loaded machine two samples may be far apart."""
        run_processes = filter(None, (*self._run.list_processes(), self._run.find_runner()))
        is_working = self._work_sampler.is_any_working(run_processes)
        self._idle_sample_count = 0 if is_working else self._idle_sample_count + 1
        uptime = time.time() - record.start_time
        is_idle = self._idle_sample_count >= _REQUIRED_IDLE_SAMPLES
        return uptime > self.min_uptime_seconds and (is_idle or uptime > timeout)

    def _list_probes(self) -> list[Probe]:
        return [probe for probe in (self.pending_probe, self._fallback_probe) if probe]

    def _start_probe(self, record: RunRecord, target: str) -> Probe | None:
        """None if the service cannot be probed yet."""
        health = self._spec.health
        match health.kind:
            case "process":
                return Probe(lambda _: PASSED) if record.ready or self.has_finished_loading(record) else None
            case "log":
                return Probe(lambda _: PASSED) if record.ready or self._log_scanner.health_log_matched else None
            case "call":
                return Probe(lambda _: PASSED if health.call() else UNREACHABLE)
            case "command":
                return Probe(lambda probe: self._run_health_command(target, probe.cancellation))
            case "tcp":
                return self._start_tcp_probe(record)
            case "page" | "path":
                return self._start_http_probe(record, target)

    def _start_tcp_probe(self, record: RunRecord) -> Probe | None:
        if not (host := self.port_resolver.resolve_host(record)):
            return None
        port = record.port or 0
        return Probe(lambda _: PASSED if accepts_connections(host, port) else UNREACHABLE)

    def _start_http_probe(self, record: RunRecord, path: str) -> Probe | None:
        if host := self.port_resolver.resolve_host(record):
            origin = Origin(record.scheme, host, record.port or 0)
            return Probe(lambda probe: probe.request_status(origin, path))
        http_client.preload()  # overlaps with the server's start
        return None

    def _run_health_command(self, command: str, cancellation: CancellationToken) -> ProbeResult:
        timeout = self._spec.settings.wedge_timeout * 0.9 + 1
        result = subprocesses.run_command(command, self._spec.cwd, self._spec.env, timeout, cancellation=cancellation)
        if result.exit_code == 0:
            return PASSED
        timed_out = result.exit_code is None
        detail = "the command took too long" if timed_out else f"the command exited with status {result.exit_code}"
        if output := self._checkout.mask(result.stderr.strip() or result.stdout.strip())[-300:]:
            detail += f": {output}"
        return ProbeResult("failed", detail, timed_out=timed_out)
