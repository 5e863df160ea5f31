"""The runner: the parent process of one command. There is one for each service, so it uses the standard library only.

It reads the command from `RUN.in` and the environment from `RUN.env`, which it deletes. It runs the command on a
pseudoterminal, records its output, and keeps `RUN.out` up to date. It exits after the command's last descendant.
"""

import fcntl
import json
import os
import select
import signal
import termios
import time
import tty
lazy from typing import Any

from devkit.core import operating_system
from devkit.core.log import writer
from devkit.core.masking.typed_secrets import ReloadingMasker
from devkit.services.runner_output import CHUNK_SIZE, TERMINAL_ROWS, OutputRecorder, write_nonblocking

_TERMINAL_COLUMNS = 200
_FLUSH_DELAY_SECONDS = 0.4  # a partial line, such as a prompt, is logged after this long with no output
_STDIN, _STDOUT, _STDERR = 0, 1, 2


def main(run_path: str) -> None:
    launch_spec = _read_launch_spec(run_path)
    _leave_pane_terminal()
    # Held until exit: it shows a caller in another PID namespace that this runner is alive.
    fcntl.flock(os.open(run_path + ".lock", os.O_RDWR | os.O_CREAT, 0o600), fcntl.LOCK_EX)
    os.chdir(launch_spec["root"])  # the log's path is relative, so it stays valid if the checkout is moved
    operating_system.become_subreaper()
    operating_system.set_open_file_limit(launch_spec["open_file_limit"])
    writer.defer_log_creation()
    Runner(run_path, launch_spec).run_until_exit()


class Runner:
    """Starts the command of `launch_spec`, a `run.LaunchSpec` as a dict. `_status` is a `run.RunnerStatus` as one."""

    def __init__(self, run_path: str, launch_spec: dict[str, Any]) -> None:
        self._run_path, self._spec = run_path, launch_spec
        self._signal_pipe = _open_signal_pipe()
        self._child_pid, self._terminal = _spawn_command(launch_spec["argv"], launch_spec["cwd"], launch_spec["env"])
        state_directory = os.path.dirname(os.path.dirname(os.path.dirname(run_path)))
        masker = ReloadingMasker(launch_spec["secrets"], state_directory)
        self._output = OutputRecorder(launch_spec["log"], launch_spec["tag"], masker)
        self._descriptors = [self._terminal, self._signal_pipe]
        self._kill_time: float | None = None
        self._is_flush_pending = self._is_polling_orphans = False
        self._status: dict[str, int | str | None] = {
            "runner": os.getpid(),
            "parent": os.getppid(),
            "child": self._child_pid,
            "exit": None,
            "closed": False,
            "socket": os.environ.get("TMUX", "").rsplit(",", 2)[0],
            "pane": os.environ.get("TMUX_PANE", ""),
            "pid_namespace": operating_system.get_pid_namespace(),
        }

    def run_until_exit(self) -> None:
        self._update_status()
        self._attach_to_pane()
        while self._handle_events():
            pass
        self._drain_output()
        self._delete_secrets()

    def _attach_to_pane(self) -> None:
        try:
            tty.setraw(_STDIN)
            fcntl.fcntl(_STDOUT, fcntl.F_SETFL, os.O_NONBLOCK)
            self._descriptors.append(_STDIN)
        except termios.error, OSError:
            signal.raise_signal(signal.SIGHUP)  # the window has already closed

    def _handle_events(self) -> bool:
        """Wait for events and handle them. Returns whether any process of the command may remain."""
        has_timer = self._is_flush_pending or self._kill_time or self._is_polling_orphans
        readable = select.select(self._descriptors, [], [], _FLUSH_DELAY_SECONDS if has_timer else None)[0]
        if self._terminal in readable:
            self._output.feed(_read_available(self._terminal))
            self._is_flush_pending = self._output.needs_flush()
        elif not readable:
            self._output.flush(final=False)
            self._is_flush_pending = False
        if _STDIN in readable:
            self._forward_input()
        if self._kill_time and time.monotonic() > self._kill_time:
            self._signal_command(signal.SIGKILL)
            self._kill_time = None
        if self._signal_pipe not in readable and not self._is_polling_orphans:
            return True
        self._handle_stop_signals()
        return self._reap_children()

    def _forward_input(self) -> None:
        if data := _read_available(_STDIN):
            write_nonblocking(self._terminal, data)
        elif not os.isatty(_STDIN):  # the window has closed
            self._descriptors.remove(_STDIN)
            signal.raise_signal(signal.SIGHUP)

    def _handle_stop_signals(self) -> None:
        if set(_read_available(self._signal_pipe)) - {signal.SIGCHLD} and not self._status["closed"]:
            self._update_status(closed=True)
            self._signal_command(self._spec["stop_signal"])
            self._kill_time = time.monotonic() + self._spec["grace"]

    def _reap_children(self) -> bool:
        """Returns whether any process of the command may remain."""
        while True:
            try:
                pid, wait_status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                self._is_polling_orphans = self._may_have_orphans()
                return self._is_polling_orphans
            if not pid:
                return True
            if pid == self._child_pid:
                self._drain_output()
                if not self._spec["may_detach"]:
                    self._delete_secrets()
                self._update_status(exit=os.waitstatus_to_exitcode(wait_status))

    def _may_have_orphans(self) -> bool:
        """Without a subreaper, orphans are not the runner's children, and a detached server is in no known group."""
        if operating_system.supports_subreaper():
            return False
        may_have_detached = self._spec["may_detach"] and self._status["exit"] == 0 and not self._status["closed"]
        return may_have_detached or _signal_process_group(self._child_pid, 0)

    def _signal_command(self, signal_number: int) -> None:
        if self._status["exit"] is None:  # not yet reaped, so its pid still identifies its process group
            _signal_process_group(self._child_pid, signal_number)
            _signal_process_group(self._child_pid, signal.SIGCONT)

    def _drain_output(self) -> None:
        self._output.feed(_read_available(self._terminal))
        self._output.flush(final=True)

    def _update_status(self, **changes: int) -> None:
        self._status.update(changes)
        try:
            with open(self._run_path + ".draft", "w") as file:
                json.dump(self._status, file)
            os.replace(self._run_path + ".draft", self._run_path + ".out")
        except OSError:
            pass  # the run's directory has been deleted

    def _delete_secrets(self) -> None:
        """Other commands mask these values while the run lasts. A run with a stop command outlasts its runner."""
        if not self._spec["stop_command"]:
            try:  # noqa: SIM105 - contextlib would cost memory in every runner
                os.unlink(os.path.join(os.path.dirname(self._run_path), "secrets"))
            except OSError:
                pass


def _read_launch_spec(run_path: str) -> dict[str, Any]:
    with open(run_path + ".in", "rb") as file:
        launch_spec: dict[str, Any] = json.load(file)
    with open(run_path + ".env", "rb") as file:
        launch_spec |= json.load(file)
    os.unlink(run_path + ".env")
    return launch_spec


def _open_signal_pipe() -> int:
    """Returns a descriptor from which the number of each received signal can be read."""
    read_end, write_end = os.pipe()
    os.set_blocking(read_end, False)
    os.set_blocking(write_end, False)
    signal.set_wakeup_fd(write_end, warn_on_full_buffer=False)
    for signal_number in (signal.SIGCHLD, signal.SIGHUP, signal.SIGTERM, signal.SIGINT):
        signal.signal(signal_number, lambda *_: None)
    return read_end


def _read_available(descriptor: int) -> bytes:
    data = b""
    try:
        while len(data) < CHUNK_SIZE and (chunk := os.read(descriptor, CHUNK_SIZE)):
            data += chunk
    except OSError:
        pass
    return data


def _signal_process_group(group_id: int, signal_number: int) -> bool:
    """Returns whether the group has a member."""
    try:
        os.killpg(group_id, signal_number)
    except OSError:
        return False
    return True


def _leave_pane_terminal() -> None:
    """Return as a session leader with no controlling terminal. If that needs a fork, the parent keeps the pane open."""
    if operating_system.release_controlling_terminal():
        return
    if child_pid := os.fork():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # the child detects on its stdin that the pane has closed
        os.waitpid(child_pid, 0)
        os._exit(0)
    os.setsid()


def _acquire_controlling_terminal(terminal: int) -> bool:
    """Make `terminal` the runner's controlling terminal, if the system allows it.

    When a session leader exits, the kernel sends SIGHUP to its terminal's processes. With the command as the leader,
    that would kill a server that it has started in the background.
    """
    try:
        fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
    except OSError:
        return False
    return True


def _spawn_command(argv: list[str], cwd: str, env: dict[str, str]) -> tuple[int, int]:
    """Returns the command's pid, and the runner's end of its pseudoterminal."""
    runner_end, command_end = os.openpty()
    termios.tcsetwinsize(command_end, (TERMINAL_ROWS, _TERMINAL_COLUMNS))
    attributes = termios.tcgetattr(command_end)
    attributes[tty.OFLAG] &= ~termios.OPOST
    attributes[tty.CC][termios.VSUSP] = os.fpathconf(command_end, "PC_VDISABLE")  # no shell could undo a Ctrl-Z
    termios.tcsetattr(command_end, termios.TCSANOW, attributes)
    is_runner_the_leader = _acquire_controlling_terminal(command_end)
    if child_pid := os.fork():
        os.set_blocking(runner_end, False)
        return child_pid, runner_end  # `command_end` stays open, so that output written just before exit is not lost
    try:
        if is_runner_the_leader:
            signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # sent when a background group calls `tcsetpgrp`
            os.setpgid(0, 0)
            os.tcsetpgrp(command_end, os.getpid())
            for descriptor in (_STDIN, _STDOUT, _STDERR):
                os.dup2(command_end, descriptor)
        else:
            os.login_tty(command_end)
        for signal_number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGTTOU):  # SIG_IGN would survive the exec
            signal.signal(signal_number, signal.SIG_DFL)
        os.chdir(cwd)
        os.execvpe(argv[0], argv, env)
    except (OSError, ValueError) as error:
        print(f"cannot run {argv[0]}: {error}", flush=True)
    finally:
        os._exit(127)
