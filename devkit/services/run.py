"""A run: the processes of one service, task or internal process, and their files in the state directory's `runs/NAME/`.

The record is written before the window opens and removed after the last process exits, and processes can be found
without it. So a command may be killed at any point, and the next command finds whatever it started.
"""

import fcntl
import json
import os
import shutil
import signal
import sys
import time
from collections.abc import Container, Mapping
from contextlib import suppress
from pathlib import Path
from textwrap import indent
from typing import NamedTuple

import msgspec
import psutil

from devkit.core import installation, operating_system, processes, storage, subprocesses
from devkit.core.errors import MachineError
from devkit.core.log import reader
from devkit.core.masking.masker import Masker, is_secret_name
from devkit.core.processes import Listener
from devkit.project import Checkout
from devkit.project.checkout import LOG_FILE
from devkit.services import tmux
from devkit.services.inherited_env import get_caller_env
from devkit.services.service_spec import Role, ServiceSpec

_RUNNER_PATH = str(Path(__file__).with_name("runner.py"))
LIBRARY_PATH_VARIABLE = "LD_LIBRARY_PATH"  # some builds of Python do not start without it
_RUNNER_START_TIMEOUT_SECONDS = 20
_STOP_COMMAND_TIMEOUT_SECONDS = 60
_TERMINATION_GRACE_SECONDS = 3
# The name in `record.json` of each `RunRecord` field that is stored under another name.
_STORED_FIELD_NAMES = {
    "start_time": "started",
    "leased_port": "leased",
    "is_external": "external",
    "needs_listener": "listens",
    "is_probed": "probed",
    "is_database": "database",
    "is_port_pinned": "stays",
    "process_identities": "members",
}


class RunRecord(storage.VersionedStruct, rename=_STORED_FIELD_NAMES):
    token: str  # the stem of this launch's files
    role: Role
    fingerprint: dict[str, str]
    start_time: float
    cursor: reader.Cursor  # the end of the log at launch
    leased_port: int | None  # the port in its $PORT
    port: int | None  # the port on which it serves
    is_external: bool  # a process outside the run, such as a container, holds the listener
    needs_listener: bool
    is_probed: bool  # its health check tests more than that its process is alive
    is_database: bool = False
    is_port_pinned: bool = (
        False  # `port` is the announced front end, and is kept even if the run listens on its leased port
    )
    ready: bool = False  # it has passed its health check once
    failed: bool = False  # the wait for its start failed
    scheme: str = "http"
    listeners: list[Listener] = msgspec.field(default_factory=list)
    process_identities: list[processes.ProcessIdentity] = msgspec.field(
        default_factory=list
    )  # as of when it became ready


class LaunchSpec(storage.VersionedStruct):
    """The runner's input, in `TOKEN.in`. It is kept so that the run can be stopped without a config.

    Unless a stop command or a worker's restart needs them later, `secrets` is empty and `env` has only the installation
    manifest. The runner reads the full values from `TOKEN.env`, which it deletes.
    """

    argv: list[str]
    root: str
    cwd: str
    env: dict[str, str]
    log: str
    tag: str
    secrets: list[str]
    stop_command: str | None
    stop_signal: int
    grace: float  # seconds between `stop_signal` and SIGKILL
    open_file_limit: int = 0  # the caller's; the runner would otherwise pass on the tmux server's
    may_detach: bool = False  # the command may exit and leave its server in the background


class RunnerStatus(storage.VersionedStruct):
    """The runner's output, in `TOKEN.out`."""

    runner: int  # pid
    parent: int  # pid of the runner's parent
    child: int  # pid of the command
    exit: int | None  # the command's exit code, negative for a signal; None while it runs
    closed: bool  # the window closed, or the runner was told to stop
    socket: str  # of the tmux server
    pane: str
    pid_namespace: int | None = None


class StopOutcome(NamedTuple):
    was_running: bool
    stop_command_error: str = ""


def describe_exit(exit_code: int) -> str:
    with suppress(ValueError):
        if exit_code < 0:
            return f"was killed by {signal.Signals(-exit_code).name}"
    return f"exited with status {exit_code}"


def list_runs(state_directory: Path, exclude: Container[str] = ()) -> list[Run]:
    runs_directory = state_directory / "runs"
    names = sorted(os.listdir(runs_directory)) if runs_directory.is_dir() else []
    return [Run(state_directory, name) for name in names if name not in exclude]


def restore_run_directories(state_directory: Path) -> None:
    """Recreate the directory of each run that has live processes, so that it can be stopped after a loss of state."""
    runs_directory = state_directory / "runs"
    for name in processes.find_run_names(str(runs_directory)):
        (runs_directory / name).mkdir(mode=0o700, parents=True, exist_ok=True)


class Run:
    def __init__(self, state_directory: Path, name: str) -> None:
        self.name = name
        self.directory = state_directory.joinpath("runs", name)
        self.record = storage.load_struct(self.directory / "record.json", RunRecord)
        self._runner: psutil.Process | None = None
        if self.is_in_other_pid_namespace():
            raise tmux.create_namespace_error(name)

    # Files

    def save_record(self) -> None:
        if self.record and self.record != storage.load_struct(self.directory / "record.json", RunRecord):
            storage.save_struct(self.directory / "record.json", self.record)

    def read_status(self) -> RunnerStatus | None:
        return storage.load_struct(self._get_file_path(".out"), RunnerStatus)

    def read_launch_spec(self) -> LaunchSpec | None:
        return _read_launch_spec(self._get_file_path(".in"))

    def _get_file_path(self, suffix: str = "") -> Path:
        return self.directory / f"{self.record.token if self.record else ''}{suffix}"

    # Launch

    def launch(self, checkout: Checkout, spec: ServiceSpec) -> None:
        """Open the run's window, and return once its runner has started the command."""
        checkout.context.cancellation.raise_if_cancelled()
        self.record, self._runner = _create_record(checkout, spec), None
        launch_spec = _create_launch_spec(checkout, spec, self.record, str(self._get_file_path()))
        # A tmux server that this call starts passes its environment to every window that the user opens later.
        tmux_env = {
            key: value for key, value in get_caller_env(checkout).items() if key != "PORT" and not is_secret_name(key)
        }
        tmux.find_executable(tmux_env)  # fail before any file is written
        self.save_record()
        self._write_runner_input(self.record, launch_spec)
        self._open_window(checkout, tmux_env)
        self._wait_for_runner()

    def _write_runner_input(self, record: RunRecord, launch_spec: LaunchSpec) -> None:
        storage.write_atomically(self.directory / "secrets", "\n".join(launch_spec.secrets).encode(errors="replace"))
        # Not msgspec, because a variable or a path need not be valid Unicode.
        private_fields = json.dumps({"env": launch_spec.env, "secrets": launch_spec.secrets})
        storage.write_atomically(self._get_file_path(".env"), private_fields.encode())
        if not _needs_environment(record):
            env = {key: value for key, value in launch_spec.env.items() if key == installation.MANIFEST_VARIABLE}
            launch_spec = msgspec.structs.replace(launch_spec, env=env, secrets=[])
        _write_launch_spec(self._get_file_path(".in"), launch_spec)

    def _open_window(self, checkout: Checkout, tmux_env: Mapping[str, str]) -> None:
        argv = [sys.executable, *processes.RUNNER_FLAGS, _RUNNER_PATH, str(self._get_file_path())]
        if LIBRARY_PATH_VARIABLE in tmux_env:  # a tmux server that was already running may lack it
            env_program = shutil.which("env", path=tmux_env.get("PATH")) or "env"
            argv = [env_program, f"{LIBRARY_PATH_VARIABLE}={tmux_env[LIBRARY_PATH_VARIABLE]}", *argv]
        name = f"{checkout.root.name}/{self.name}"
        unique_name = f"{checkout.root.name}-{checkout.id[:6]}/{self.name}"
        tmux.open_window(tmux_env, name, unique_name, argv, checkout.id)

    def _wait_for_runner(self) -> None:
        deadline = time.monotonic() + _RUNNER_START_TIMEOUT_SECONDS
        while not self.read_status():
            if time.monotonic() > deadline:
                message = f"tmux opened a window for {self.name}, but nothing ran in it"
                raise MachineError("tmux-failed", message, "devkit doctor")
            time.sleep(0.004)

    # Processes

    def find_runner(self) -> psutil.Process | None:
        """The live process whose command line has this run's token."""
        if not self._runner and (status := self.read_status()):
            with suppress(psutil.Error, ValueError):
                process = psutil.Process(status.runner)
                if processes.get_runner_run_path(process) == str(self._get_file_path()):
                    self._runner = process
        return self._runner if self._runner and processes.is_alive(self._runner) else None

    def is_in_other_pid_namespace(self) -> bool:
        """Whether its runner is alive in a PID namespace other than this process's, where its pids mean nothing."""
        status = self.read_status()
        if not status or status.pid_namespace in (None, operating_system.get_pid_namespace()):
            return False
        try:
            with self._get_file_path(".lock").open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def get_exit_reason(self) -> str | None:
        """How the run ended, or None while it runs. An external run continues after its command exits with 0."""
        runner, status = self.find_runner(), self.read_status()
        if not (status and self.record):
            return "left no record"
        if self.record.is_external and ((self.record.ready and self.record.is_probed) or status.exit == 0):
            return None
        if status.closed:
            return "lost its tmux window"
        if status.exit is not None and not (status.exit == 0 and runner and self._may_have_detached()):
            return describe_exit(status.exit)
        with suppress(psutil.Error):
            if runner and runner.ppid() == status.parent:
                return None
        return "is gone"

    def get_seconds_until_crash(self) -> float | None:
        """Seconds from launch to exit, if the command failed and no signal caused that."""
        if self.record and (status := self.read_status()) and not status.closed and 0 < (status.exit or 0) < 128:
            return self._get_file_path(".out").stat().st_mtime - self.record.start_time
        return None

    def _may_have_detached(self) -> bool:
        """Whether a server that moved itself to the background may still be starting, or holds the port."""
        record = self.record
        if not (record and record.needs_listener):
            return False
        if record.ready:
            return bool(self.find_listener(record.port))
        # A subreaper exits with its last descendant. Otherwise scan twice: one scan can miss a process that forks.
        return operating_system.supports_subreaper() or bool(self.list_processes() or self.list_processes())

    def list_processes(self) -> list[psutil.Process]:
        if not operating_system.supports_subreaper():
            return list(self.scan_processes()[1])
        return processes.list_descendants(runner) if (runner := self.find_runner()) else []

    def list_recorded_processes(self) -> list[psutil.Process]:
        """The command's process, and those recorded when the run became ready. Needs no scan."""
        recorded = processes.find_by_identities(self.record.process_identities if self.record else ())
        status = self.read_status()
        is_child_missing = status and status.exit is None and all(process.pid != status.child for process in recorded)
        if status and is_child_missing and self.find_runner():
            with suppress(psutil.Error):
                recorded.append(psutil.Process(status.child))
        return recorded

    def scan_processes(self) -> tuple[set[psutil.Process], set[psutil.Process]]:
        """The run's runners and its other processes, even if its files are damaged or a process has detached."""
        return processes.find_run_processes(str(self.directory), self.record.process_identities if self.record else ())

    def find_listener(self, port: int | None, *, scan: bool = True) -> Listener | None:
        """The socket on `port`, if this run's processes hold it."""
        if not self.record:
            return None
        for listener in self.record.listeners:
            if listener.port == port and listener.is_still_open():
                return listener
        return next((listener for listener in self.scan_listeners() if listener.port == port), None) if scan else None

    def scan_listeners(self) -> list[Listener]:
        listeners = processes.list_listeners(self.list_processes())
        if self.record:
            self.record.listeners = listeners
        return listeners

    def get_main_pid(self) -> int | None:
        """The pid that holds the run's port, or else the command's."""
        if self.record:
            for listener in self.record.listeners:
                if listener.port == self.record.port:
                    return listener.pid
        status = self.read_status()
        return status.child if status and status.exit is None else None

    # Stop

    def stop(self, *, delete_record: bool = True) -> StopOutcome:
        """Terminate every process of the run. Without `delete_record`, its exit status stays readable."""
        if not self.directory.exists():
            return StopOutcome(False)
        launch_spec = self._withdraw_launch_spec()
        was_running = self.record is not None and not self.get_exit_reason()
        stop_command_error = ""
        if launch_spec:
            stop_command_error = self._run_stop_command(launch_spec)
            self._send_custom_stop_signal(launch_spec)
        if survivors := processes.terminate_processes(self.scan_processes, _TERMINATION_GRACE_SECONDS):
            message = f"{self.name} still has a process that cannot be killed: pid {survivors[0].pid}"
            raise MachineError("stop-failed", message, f"ps -fp {survivors[0].pid}")
        if delete_record:
            shutil.rmtree(self.directory, ignore_errors=True)
            self.record = self._runner = None
        else:
            self._delete_environment()
        return StopOutcome(was_running, stop_command_error)

    def _run_stop_command(self, launch_spec: LaunchSpec) -> str:
        """Returns an error message, which is empty if the command succeeds or there is none."""
        if not launch_spec.stop_command:
            return ""
        cwd = launch_spec.cwd if os.path.isdir(launch_spec.cwd) else "/"
        result = subprocesses.run_command(launch_spec.stop_command, cwd, launch_spec.env, _STOP_COMMAND_TIMEOUT_SECONDS)
        if result.exit_code == 0:
            return ""
        if result.exit_code is None:
            message = f"the stop command of {self.name} took over {_STOP_COMMAND_TIMEOUT_SECONDS} s"
        else:
            message = f"the stop command of {self.name} {describe_exit(result.exit_code)}"
        output = Masker(launch_spec.secrets)(result.stderr or result.stdout).strip()[-1000:]
        return f"{message}\n{indent(output, '  ')}" if output else message

    def _send_custom_stop_signal(self, launch_spec: LaunchSpec) -> None:
        """Signals the main process only: a database shuts its own children down in order."""
        if launch_spec.stop_signal == signal.SIGTERM or not (status := self.read_status()):
            return
        run_processes = self.list_processes()
        main_processes = [process for process in run_processes if process.pid == status.child]
        processes.send_signal(run_processes, signal.SIGCONT)
        processes.send_signal(main_processes, launch_spec.stop_signal)
        processes.wait_for_exit(main_processes, launch_spec.grace)

    def has_discardable_environment(self) -> bool:
        """Whether the run has ended and left an environment or secrets on disk that nothing needs."""
        record = self.record
        if not record or _needs_environment(record) or not (self.directory / "secrets").exists():
            return False
        is_launching = not self.read_status() and time.time() - record.start_time < 2 * _RUNNER_START_TIMEOUT_SECONDS
        return not is_launching and bool(self.get_exit_reason())

    def discard_environment(self) -> None:
        if self.has_discardable_environment():
            self._delete_environment()

    def _delete_environment(self) -> None:
        """Deletes `secrets` last, because `has_discardable_environment` checks for that file."""
        if (launch_spec := self.read_launch_spec()) and launch_spec.env:  # devkit 0.1 stored all of it
            _write_launch_spec(self._get_file_path(".in"), msgspec.structs.replace(launch_spec, env={}, secrets=[]))
        for suffix in (".env", ".withdrawn"):
            self._get_file_path(suffix).unlink(missing_ok=True)
        (self.directory / "secrets").unlink(missing_ok=True)

    def _withdraw_launch_spec(self) -> LaunchSpec | None:
        """Rename the launch spec and return it, so that a runner that has not started yet finds no command."""
        launch_spec = None
        for file in (*self.directory.glob("*.withdrawn"), *self.directory.glob("*.in")):
            with suppress(FileNotFoundError):
                launch_spec = _read_launch_spec(file.replace(file.with_suffix(".withdrawn")))
        return launch_spec


def _create_record(checkout: Checkout, spec: ServiceSpec) -> RunRecord:
    return RunRecord(
        token=os.urandom(4).hex(),
        role=spec.role,
        fingerprint=spec.fingerprint,
        start_time=time.time(),
        cursor=reader.get_end_cursor(checkout.root / (spec.log or LOG_FILE)),
        leased_port=spec.port,
        port=spec.port,
        is_external=bool(spec.stop_command),
        is_probed=spec.health.kind not in ("process", "log"),
        needs_listener=spec.role == "service" and spec.health.needs_listener,
        is_database=spec.role == "service" and bool(spec.settings.kind),
    )


def _create_launch_spec(checkout: Checkout, spec: ServiceSpec, record: RunRecord, run_path: str) -> LaunchSpec:
    return LaunchSpec(
        argv=spec.argv() if callable(spec.argv) else spec.argv,
        root=str(checkout.root),
        cwd=str(spec.cwd),
        env={**spec.env, processes.RUN_MARKER_VARIABLE: run_path},
        log=spec.log or LOG_FILE,
        tag=spec.tag,
        secrets=[*checkout.mask.values, *spec.secrets],
        stop_command=spec.stop_command,
        stop_signal=int(spec.stop_signal),
        grace=spec.stop_timeout,
        open_file_limit=operating_system.get_original_open_file_limit(),
        may_detach=record.needs_listener,
    )


def _needs_environment(record: RunRecord) -> bool:
    """A stop command runs with the run's environment, and a worker is restarted with it."""
    return record.is_external or record.role == "worker"


def _write_launch_spec(file: Path, launch_spec: LaunchSpec) -> None:
    storage.write_atomically(file, json.dumps(msgspec.structs.asdict(launch_spec)).encode())


def _read_launch_spec(file: Path) -> LaunchSpec | None:
    with suppress(OSError, ValueError, TypeError):
        return LaunchSpec(**json.loads(file.read_bytes()))
    return None
