"""Finds the processes that devkit started and their listening sockets, and terminates them.

A process belongs to a run if it is the run's runner, descends from it, is in its session, has the run's marker in its
environment, or matches a recorded pid and start time. A port or a pid alone is never enough.
"""

import os
import signal
import socket
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache

import msgspec
import psutil
from psutil import Process as Process

from devkit.core import operating_system
from devkit.core.operating_system import query_process

RUN_MARKER_VARIABLE = "DEVKIT_RUN"
RUNNER_FLAGS = ["-IS", "-Xutf8"]
ProcessIdentity = tuple[int, float]  # pid and start time
_BUSY_CPU_SHARE = 0.1  # of one core; a file watcher's polling stays below this


class Listener(msgspec.Struct, frozen=True):
    port: int
    host: str  # the address to connect to
    pid: int
    fd: int
    inode: int | None
    process_start_time: float = 0  # identifies the process where sockets have no inode

    def is_still_open(self) -> bool:
        """Checks only the process `pid`, which is much faster than a scan. Another process may hold the socket."""
        if self.inode is not None:
            return operating_system.get_socket_inode(self.pid, self.fd) == self.inode
        return self in list_listeners(find_by_identities([(self.pid, self.process_start_time)]))


def get_runner_run_path(runner: Process) -> str | None:
    """The run path in the command line of `runner`. Matches it whole, since the tmux server's has the same ending."""
    argv = query_process(runner.cmdline)
    return argv[4] if len(argv) == 5 and argv[1:3] == RUNNER_FLAGS and argv[3].endswith("/runner.py") else None


def get_identities(processes: Iterable[Process]) -> list[ProcessIdentity]:
    identities = []
    for process in processes:
        with suppress(psutil.Error):
            identities.append((process.pid, process.create_time()))
    return identities


def find_by_identities(identities: Iterable[ProcessIdentity]) -> list[Process]:
    matches = []
    for pid, start_time in identities:
        with suppress(psutil.Error, ValueError):
            if abs((process := Process(pid)).create_time() - start_time) < 0.005:
                matches.append(process)
    return matches


def get_status(process: Process) -> str:
    try:
        return process.status()
    except psutil.Error:
        return psutil.STATUS_DEAD


def is_working(process: Process) -> bool:
    """Whether `process` is runnable or waits for a disk. Always False where the status does not tell."""
    return operating_system.reports_run_state() and get_status(process) in (
        psutil.STATUS_RUNNING,
        psutil.STATUS_DISK_SLEEP,
    )


def _read_cpu_times(processes: Iterable[Process]) -> dict[int, float]:
    cpu_times = {}
    for process in processes:
        with suppress(psutil.Error):
            cpu_times[process.pid] = sum(process.cpu_times()[:4])
    return cpu_times


def _exceeds_busy_share(before: dict[int, float], after: dict[int, float], seconds: float) -> bool:
    """Whether the CPU time used between the samples `before` and `after`, `seconds` apart, counts as work."""
    share = _BUSY_CPU_SHARE
    if not operating_system.reports_run_state():  # CPU time is the only evidence, and a loaded machine gives less
        share /= max(1, os.getloadavg()[0] / (os.cpu_count() or 1))
    return sum(max(0.0, total - before.get(pid, 0)) for pid, total in after.items()) > share * seconds


def is_alive(process: Process) -> bool:
    return get_status(process) not in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD) and process.is_running()


def list_descendants(process: Process) -> list[Process]:
    """Excludes a tmux server that devkit started below `process`, since other runs' windows descend from it."""
    try:
        descendants = process.children(recursive=True)
    except psutil.Error:
        return []
    for child in list(descendants):
        with suppress(psutil.Error):
            if query_process(child.name).startswith("tmux") and RUN_MARKER_VARIABLE not in query_process(child.environ):
                excluded = {child, *child.children(recursive=True)}
                descendants = [each for each in descendants if each not in excluded]
    return descendants


def find_children(argument: str) -> list[Process]:
    """The children of this process that have `argument` in their command line."""
    children = []
    for child in Process().children():
        with suppress(psutil.Error):
            if argument in query_process(child.cmdline):
                children.append(child)
    return children


def has_siblings(processes: Iterable[Process]) -> bool:
    """Whether any two `processes` have the same parent. A single server and its launchers form a chain."""
    parent_pids = []
    for process in processes:
        with suppress(psutil.Error):
            parent_pids.append(process.ppid())
    return len(set(parent_pids)) < len(parent_pids)


def _iterate_marked_processes(directory: str) -> Iterator[tuple[Process, str, bool]]:
    """Each process of a run under `directory`, the run's name, and whether it is the runner. This needs no record."""
    prefix, uid = directory + os.sep, os.getuid()
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = Process(pid)
            run_path = (runner_run_path := get_runner_run_path(process)) or query_process(process.environ).get(
                RUN_MARKER_VARIABLE, ""
            )
            if run_path.startswith(prefix) and not (runner_run_path and process.uids().real != uid):
                yield process, run_path.removeprefix(prefix).partition(os.sep)[0], bool(runner_run_path)


def _list_session_members(leader_pids: Collection[int]) -> list[Process]:
    """An orphan stays in its session, so this finds one whose environment has no marker or cannot be read."""
    members = []
    for pid in psutil.pids() if leader_pids else ():
        with suppress(psutil.Error, OSError):
            if pid and os.getsid(pid) in leader_pids:  # pid 0 would mean this process
                members.append(Process(pid))
    return members


def find_run_names(directory: str) -> set[str]:
    return {name for _, name, _ in _iterate_marked_processes(directory)}


def find_run_processes(directory: str, recorded: Iterable[ProcessIdentity] = ()) -> tuple[set[Process], set[Process]]:
    """The runners of the runs under `directory`, and all their other processes."""
    marked = list(_iterate_marked_processes(directory))
    runners = {process for process, _, is_runner in marked if is_runner}
    members: set[Process] = set()
    orphans = [] if operating_system.supports_subreaper() else _list_session_members({each.pid for each in runners})
    for root in (*runners, *(process for process, _, _ in marked), *find_by_identities(recorded), *orphans):
        if root not in members:
            members.update([root, *list_descendants(root)])
    members = {process for process in members if process.pid != os.getpid() and is_alive(process)}
    return runners & members, members - runners


def list_listeners(processes: Iterable[Process]) -> list[Listener]:
    """One listener for each port. Queries each process, because the machine-wide query needs root on macOS."""
    listeners: dict[int, Listener] = {}
    for process in sorted(processes, key=lambda process: process.pid):
        with suppress(psutil.Error):
            for connection in process.net_connections("tcp"):
                if connection.status == psutil.CONN_LISTEN and connection.laddr:
                    ip, port = connection.laddr
                    host = _get_dual_stack_loopback() if ip == "::" else "127.0.0.1" if ip == "0.0.0.0" else ip
                    inode = operating_system.get_socket_inode(process.pid, connection.fd)
                    listeners.setdefault(
                        port, Listener(port, host, process.pid, connection.fd, inode, process.create_time())
                    )
    return list(listeners.values())


@cache
def _get_dual_stack_loopback() -> str:
    """In many containers a server can listen on `::`, for both families, although there is no `::1`."""
    with suppress(OSError), socket.socket(socket.AF_INET6) as probe:
        probe.bind(("::1", 0))
        return "::1"
    return "127.0.0.1"


def describe_port_owner(port: int) -> str:
    """The name and pid of the process that listens on `port`. Its command line may contain a secret."""
    with suppress(psutil.Error):
        for pid, status, local_port, _ in operating_system.iterate_tcp_sockets():
            if status == psutil.CONN_LISTEN and local_port == port and pid:
                return f"{query_process(Process(pid).name)} (pid {pid})"
    return "another program"


def send_signal(processes: Iterable[Process], signal_number: int) -> None:
    """psutil checks the start time first, so a process with a reused pid gets no signal."""
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(signal_number)
            process.send_signal(signal.SIGCONT)


def wait_for_exit(processes: Iterable[Process], timeout: float) -> list[Process]:
    """Returns the `processes` that are still alive after `timeout` seconds."""
    survivors, deadline = list(processes), time.monotonic() + timeout
    while (survivors := list(filter(is_alive, survivors))) and time.monotonic() < deadline:
        time.sleep(0.005)
    return survivors


def terminate_processes(
    find_processes: Callable[[], tuple[set[Process], set[Process]]], grace_seconds: float
) -> list[Process]:
    """Send SIGTERM, then SIGKILL after `grace_seconds`, and return the processes that survive.

    `find_processes` returns runners and other processes. Runners get time to log the last output and exit.
    """
    runners, others = find_processes()
    if not (runners or others):
        return []
    send_signal(others, signal.SIGTERM)
    send_signal(wait_for_exit(others, grace_seconds), signal.SIGKILL)
    wait_for_exit(runners, 1)
    for _ in range(10):
        if not (survivors := set.union(*find_processes())):
            break
        send_signal(survivors, signal.SIGKILL)
        wait_for_exit(survivors, 1)
    return list(survivors)


class WorkSampler:
    """Detects whether processes are working: by run state, or else by the CPU time used since the previous sample."""

    def __init__(self) -> None:
        self._cpu_times: dict[int, float] = {}
        self._sample_time = time.monotonic()

    def is_any_working(self, processes: Iterable[Process]) -> bool:
        if operating_system.reports_run_state():
            return any(map(is_working, processes))
        previous_times, previous_sample_time = self._cpu_times, self._sample_time
        self._cpu_times, self._sample_time = _read_cpu_times(processes), time.monotonic()
        return _exceeds_busy_share(previous_times, self._cpu_times, self._sample_time - previous_sample_time)


class IdleMonitor:
    """Measures how long processes have been idle, in steps of `window_seconds`. Call `get_idle_seconds` often."""

    def __init__(self, list_processes: Callable[[], Iterable[Process]], window_seconds: float) -> None:
        self._list_processes, self._window_seconds = list_processes, window_seconds
        self._window_start_time = self._last_busy_time = self._last_sample_time = time.monotonic()
        self._cpu_times: dict[int, float] | None = None
        self._runnable_samples: list[bool] = []

    def get_idle_seconds(self) -> float:
        now = time.monotonic()
        if now - self._last_sample_time < self._window_seconds / 5:
            return self._window_start_time - self._last_busy_time
        self._last_sample_time, processes = now, list(self._list_processes())
        cpu_times = _read_cpu_times(processes)
        self._runnable_samples.append(any(map(is_working, processes)))
        if self._cpu_times is None:
            self._cpu_times, self._window_start_time = cpu_times, now
        elif now - self._window_start_time >= self._window_seconds:
            used_cpu = _exceeds_busy_share(self._cpu_times, cpu_times, now - self._window_start_time)
            # On a loaded machine a compiler gets little CPU, but it is always runnable.
            if used_cpu or sum(self._runnable_samples) > 0.7 * len(self._runnable_samples):
                self._last_busy_time = now
            self._cpu_times, self._window_start_time, self._runnable_samples = cpu_times, now, []
        return self._window_start_time - self._last_busy_time
