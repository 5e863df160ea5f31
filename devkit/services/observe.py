"""Determines the state of a run. Starts no process, sends no signal and writes no file.

Each `_check_*` method is one rule: it returns the run's state if its condition holds, and None otherwise.
"""

import math
import threading
import time

import psutil

from devkit.core import processes
from devkit.core.errors import ProjectError
from devkit.project import Checkout
from devkit.services import connections, fingerprint, service_output
from devkit.services.decide import ServiceObservation
from devkit.services.health_check import HealthChecker
from devkit.services.probe import ProbeResult
from devkit.services.run import Run, RunRecord, describe_exit
from devkit.services.service_spec import ServiceSpec

_RELOADER_IDLE_SECONDS = 1.5  # a reloader that is idle for this long has no rebuild or restart pending
_WARMUP_STATUSES = (502, 503, 504)
_PROCESS_SCAN_INTERVAL_SECONDS = 0.1
_EXPENSIVE_PROBE_INTERVAL_SECONDS = 0.2


class Observer:
    """Observes `run` once: call either `observe` or `wait_for_start`.

    `timeout` caps the wait for a health result. Setting `stop_event` ends the wait with an `interrupted` error.
    """

    def __init__(
        self,
        checkout: Checkout,
        spec: ServiceSpec,
        run: Run,
        stop_event: threading.Event | None = None,
        timeout: float = math.inf,
    ) -> None:
        self.checkout, self.spec, self.run = checkout, spec, run
        self.stop_event, self.timeout = stop_event or threading.Event(), timeout
        self.health_checker = HealthChecker(checkout, spec, run)
        self.timed_out = False  # the state is the result of a timeout, not of a conclusive probe
        self._is_starting = False
        self._processes: list[psutil.Process] = []
        self._idle_monitor = processes.IdleMonitor(lambda: self._processes, min(0.5, spec.settings.wedge_timeout / 2))
        self._request_monitor = connections.RequestMonitor(run, spec.settings.wedge_timeout)
        self._elapsed_seconds = self._elapsed_at_scan = self._elapsed_at_progress = 0.0
        self._idle_seconds = self._idle_at_log_read = 0.0
        self._log_shows_crash = False

    def observe(self) -> ServiceObservation:
        if not (record := self.run.record):
            if self.run.directory.exists():
                return ServiceObservation("dead", "left no record")
            return ServiceObservation("stopped", "not running")
        return (
            self._check_exited(record)
            or self._check_stale(record)
            or self._check_starting(record)
            or self._check_frozen(record, self._list_essential_processes())
            or self._poll_health(record)
        )

    def wait_for_start(self) -> ServiceObservation:
        assert self.run.record
        self._is_starting = True
        return self._poll_health(self.run.record)

    # Rules over the record and the processes

    def _check_exited(self, record: RunRecord) -> ServiceObservation | None:
        if not (exit_reason := self.run.get_exit_reason()):
            return None
        if record.ready:
            return ServiceObservation("dead", exit_reason)
        return ServiceObservation("stopped", f"{exit_reason} while starting")

    def _check_stale(self, record: RunRecord) -> ServiceObservation | None:
        changes = [*fingerprint.describe_changes(record.fingerprint, self.spec.fingerprint), *self.spec.source_changes]
        return ServiceObservation("stale", "; ".join(changes)) if changes else None

    def _check_starting(self, record: RunRecord) -> ServiceObservation | None:
        if (
            not (record.ready or record.failed)
            and 0 <= time.time() - record.start_time < self.spec.settings.start_timeout
        ):
            return ServiceObservation("starting", "has not answered yet")
        return None

    def _check_frozen(self, record: RunRecord, candidates: list[psutil.Process]) -> ServiceObservation | None:
        if not record.is_external and any(processes.get_status(each) == psutil.STATUS_STOPPED for each in candidates):
            return ServiceObservation("frozen", "was stopped by a signal")
        return None

    def _list_essential_processes(self) -> list[psutil.Process]:
        """Scans only if no probe is sent, since a probe would reveal a stopped process that is not recorded."""
        if self.spec.health.kind in ("process", "log"):
            return self.run.list_processes()
        return self.run.list_recorded_processes()

    # The polling loop

    def _poll_health(self, record: RunRecord) -> ServiceObservation:
        checker = self.health_checker
        start_time = checker.fallback_start_time = time.monotonic()
        # Among many concurrent probes a healthy server's response is late, and each further poll would delay it more.
        min_poll_timeout = 0 if self._is_starting else _PROCESS_SCAN_INTERVAL_SECONDS
        try:
            while True:
                self._elapsed_seconds = time.monotonic() - start_time
                interval = min(0.01 + self._elapsed_seconds / 40, 0.1)
                result = checker.poll_result(record, max(interval, min_poll_timeout))
                min_poll_timeout = 0
                if observation := self._check_processes(record):
                    return observation
                if result and (observation := self._check_result(record, result)):
                    if self._is_starting and self._switch_to_frontend_port(record, result):
                        continue
                    return observation
                if result:
                    checker.port_resolver.revert_unconfirmed_port(record)
                if observation := self._check_timeouts(record):
                    return observation
                self._report_progress(record)
                self._sleep_between_probes(interval)
        finally:
            checker.cancel_probes()

    def _check_processes(self, record: RunRecord) -> ServiceObservation | None:
        """Also updates `_idle_seconds`. A server that responds on the first poll costs no process scan."""
        if (self._elapsed_seconds > 0.001 or self._is_starting) and (exit_reason := self.run.get_exit_reason()):
            return ServiceObservation("dead", exit_reason)
        if self._elapsed_seconds - self._elapsed_at_scan > _PROCESS_SCAN_INTERVAL_SECONDS:
            self._processes, self._elapsed_at_scan = self.run.list_processes(), self._elapsed_seconds
            if observation := self._check_frozen(record, self._processes):
                return observation
        is_measurable = self._processes or self._elapsed_seconds > 2 * _PROCESS_SCAN_INTERVAL_SECONDS
        self._idle_seconds = self._idle_monitor.get_idle_seconds() if is_measurable else 0
        return None

    def _switch_to_frontend_port(self, record: RunRecord, result: ProbeResult) -> bool:
        checker, timeout = self.health_checker, 2 * self.spec.settings.wedge_timeout
        return checker.port_resolver.switch_to_frontend_port(
            record, result, lambda: self.stop_event.wait(0.02) or checker.has_finished_loading(record, timeout)
        )

    def _report_progress(self, record: RunRecord) -> None:
        if self._elapsed_seconds - self._elapsed_at_progress <= (10 if self._elapsed_seconds > 4 else 3):
            return
        self._elapsed_at_progress = self._elapsed_seconds
        if self._request_monitor.is_open:
            activity = "silent with a request open"
        elif self._is_starting:
            activity = "starting"
        else:
            activity = "busy" if self._idle_seconds < 1 else "silent"
        ports = self.health_checker.port_resolver.describe_unexpected_ports(record)
        message = f"{self.spec.name}: {activity} for {self._elapsed_seconds:.0f} s{ports}; waiting"
        self.checkout.context.report_progress(message)

    def _sleep_between_probes(self, interval: float) -> None:
        self.checkout.context.cancellation.raise_if_cancelled()
        if self.health_checker.pending_probe:
            interval = 0  # `poll_result` has waited already
        elif self.spec.health.kind == "command" or self.health_checker.last_result.status in _WARMUP_STATUSES:
            interval = _EXPENSIVE_PROBE_INTERVAL_SECONDS  # frequent probes would keep the service from being idle
        if self.stop_event.wait(interval):
            raise ProjectError("interrupted", f"stopped waiting for {self.spec.name}", "devkit ensure")

    # Rules over a probe's result

    def _check_result(self, record: RunRecord, result: ProbeResult) -> ServiceObservation | None:
        if result.kind == "unreachable":
            return None
        if result.status:
            record.scheme = result.scheme
        is_page_check = self.spec.health.kind == "page"
        if result.kind == "passed" and result.status < (500 if is_page_check else 400):
            return ServiceObservation("healthy", "healthy")
        may_recover = self._may_page_recover(result) if is_page_check else self._may_health_check_recover(result)
        return None if may_recover else self._describe_failure(result)

    def _may_page_recover(self, result: ProbeResult) -> bool:
        """A server returns a warm-up status while it starts, and while it rebuilds after an edit."""
        settings = self.spec.settings
        if result.status not in _WARMUP_STATUSES:
            return False
        if self._is_starting:
            return self._get_stalled_seconds() < settings.wedge_timeout
        is_within_timeout = self.health_checker.get_last_result_age() < settings.busy_timeout / 2
        return is_within_timeout and self._get_stalled_seconds() < _RELOADER_IDLE_SECONDS

    def _may_health_check_recover(self, result: ProbeResult) -> bool:
        if not self._is_starting:
            return result.timed_out and self._request_monitor.explains_command_timeout()
        if not result.status or result.status in _WARMUP_STATUSES:
            return True
        return self._get_stalled_seconds() < 3 * self.spec.settings.wedge_timeout

    def _get_stalled_seconds(self) -> float:
        """How long the processes have been idle with no change in the probe's result."""
        return min(self._idle_seconds, self.health_checker.get_last_result_age())

    def _describe_failure(self, result: ProbeResult) -> ServiceObservation:
        if self.spec.health.kind == "page":
            return ServiceObservation("erroring", result.detail)
        return ServiceObservation("failing", f"its health check fails: {result.detail}")

    # Rules for a wait with no conclusive result

    def _check_timeouts(self, record: RunRecord) -> ServiceObservation | None:
        checker, timeout = self.health_checker, self._get_total_timeout()
        has_crashed = self._has_crashed_under_reloader(record)
        idle_timeout = min(self.spec.settings.wedge_timeout, _RELOADER_IDLE_SECONDS if has_crashed else math.inf)
        if self._idle_seconds >= idle_timeout / 2 or self._elapsed_seconds > timeout - min(2, timeout / 2):
            checker.start_fallback_probe(record)
        is_overdue = self._elapsed_seconds > timeout
        probe_age = min(time.monotonic() - checker.fallback_start_time, self._get_connected_seconds())
        is_wedged = self._idle_seconds >= idle_timeout and probe_age >= idle_timeout / 2
        if not (is_wedged or is_overdue):
            return None
        if checker.has_fallback_response():
            return ServiceObservation("healthy", "answers, but / is slow")
        if not self._is_starting and self._request_monitor.explains_silence(checker.get_probe_ports()):
            return self._conclude_timeout(record) if is_overdue else None
        if has_crashed:
            return ServiceObservation("dead" if self._is_starting else "silent", "crashed under its reloader")
        if self._has_exited_without_server(record):
            return ServiceObservation("dead", describe_exit(0))
        return self._conclude_timeout(record) if is_overdue or not self._is_starting else None

    def _get_connected_seconds(self) -> float:
        """How long the pending HTTP probe has been connected. A server is not silent before it has been asked."""
        probe = self.health_checker.pending_probe
        if not probe or self.spec.health.kind not in ("page", "path"):
            return math.inf
        return time.monotonic() - probe.connect_time if probe.connect_time else 0

    def _get_total_timeout(self) -> float:
        settings = self.spec.settings
        if self._is_starting:
            return min(settings.start_timeout, self.timeout)
        return min(max(settings.busy_timeout, settings.wedge_timeout), self.timeout)

    def _has_crashed_under_reloader(self, record: RunRecord) -> bool:
        """True only for an idle server that returns no status. Reads the log each time the idle time changes."""
        idle_seconds = 0 if self.health_checker.last_result.status else self._idle_seconds
        if idle_seconds != self._idle_at_log_read:
            self._idle_at_log_read = idle_seconds
            self._log_shows_crash = bool(idle_seconds) and service_output.has_reloader_crash(
                service_output.read_recent_lines(self.checkout, self.spec.tag, record.cursor)
            )
        return self._log_shows_crash

    def _has_exited_without_server(self, record: RunRecord) -> bool:
        """Whether the command exited with status 0, and nothing that it left in the background accepts a probe."""
        if record.is_external or self.health_checker.pending_probe:
            return False
        return bool((status := self.run.read_status()) and status.exit == 0)

    def _conclude_timeout(self, record: RunRecord) -> ServiceObservation:
        self.timed_out = True
        last_result = self.health_checker.last_result
        if last_result.kind != "unreachable" and not self.health_checker.pending_probe:
            return self._describe_failure(last_result)
        return ServiceObservation("silent", self._describe_silence(record))

    def _describe_silence(self, record: RunRecord) -> str:
        health, duration = self.spec.health, f"{self._elapsed_seconds:.0f} s"
        if health.kind == "log":
            return f"printed nothing that matches {health.target!r} in {duration}"
        if health.needs_listener and not record.is_external and not self.run.find_listener(record.port):
            ports = self.health_checker.port_resolver.describe_unexpected_ports(record)
            return f"did not listen on port {record.port} for {duration}{ports}"
        if self._idle_seconds < self.spec.settings.wedge_timeout:
            activity = "silent though busy"
        else:
            activity = "silent with a request open" if self._request_monitor.is_open else "silent and idle"
        detail = self.health_checker.last_result.detail
        return f"{activity} for {duration} ({detail})" if detail else f"{activity} for {duration}"
