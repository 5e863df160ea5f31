"""Runs a subprocess to completion, with a timeout. Cancelling the current command kills it."""

import os
import shutil
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from typing import IO, NamedTuple
lazy import tempfile

from devkit.core.cancellation import CancellationToken
from devkit.core.context import get_cancellation_token

MAX_OUTPUT_BYTES = 1_000_000
_KILL_TIMEOUT_SECONDS = 5
_STDERR_DESCRIPTOR = 2


class CommandResult(NamedTuple):
    exit_code: int | None  # None if the timeout expired
    stdout: str
    stderr: str


@cache
def _find_shell() -> str:
    return shutil.which("bash") or "/bin/sh"  # users write `source .venv/bin/activate && …`


def build_shell_argv(command: str) -> list[str]:
    return [_find_shell(), "-c", command]


def run_command(
    command: str | list[str],
    cwd: str | os.PathLike[str],
    env: Mapping[str, str],
    timeout: float,
    input: str | None = None,
    cancellation: CancellationToken | None = None,
) -> CommandResult:
    """Run a user's `command`, a shell line or an argv, in a new session, whose process group is killed on timeout.

    Keeps the last `MAX_OUTPUT_BYTES` of each stream. A command that cannot start has exit code 127.
    """
    cancellation = cancellation or get_cancellation_token()
    argv = build_shell_argv(command) if isinstance(command, str) else command
    with ExitStack() as stack:
        # Files, because a background process that the command leaves running would hold a pipe open.
        stdin, stdout, stderr = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(3))
        stdin.write((input or "").encode())
        stdin.seek(0)
        try:
            with cancellation.defer_cancellation():
                process = subprocess.Popen(
                    argv, cwd=cwd, env=env, stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True
                )
                stack.enter_context(cancellation.interrupt_with(lambda: _kill_process_group(process)))
        except (OSError, ValueError) as error:
            return CommandResult(127, "", f"cannot run {argv[0]}: {error}")
        try:
            exit_code = _wait_for_exit_code(process, timeout)
        finally:
            _kill_process_group(process)
            _wait_for_exit_code(process, _KILL_TIMEOUT_SECONDS)
        return CommandResult(exit_code, _read_tail(stdout), _read_tail(stderr))


def run_program(
    argv: Sequence[str],
    cwd: str | os.PathLike[str] | None,
    env: Mapping[str, str],
    timeout: float,
    *,
    stream_output: bool = False,
) -> CommandResult:
    """Run a known tool, such as git, tmux or sudo. Raises `OSError` if it cannot start.

    Unlike `run_command`, it stays in this process's session, needs no disk space and returns its whole output. With
    `stream_output`, its output goes to this process's stderr instead.
    """
    cancellation = get_cancellation_token()
    output = _STDERR_DESCRIPTOR if stream_output else subprocess.PIPE
    with ExitStack() as stack:
        with cancellation.defer_cancellation():
            process = subprocess.Popen(argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
            stack.enter_context(process)
            stack.callback(process.kill)
            stack.enter_context(cancellation.interrupt_with(process.kill))
        try:
            stdout, stderr = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            return CommandResult(None, "", "")
    return CommandResult(process.returncode, *((data or b"").decode(errors="replace") for data in (stdout, stderr)))


def _wait_for_exit_code(process: subprocess.Popen[bytes], timeout: float) -> int | None:
    """Waits in a thread: where Python lacks `os.pidfd_open`, `process.wait(timeout)` polls at intervals up to 50 ms."""
    if process.returncode is None:
        (waiter := threading.Thread(target=process.wait, daemon=True)).start()
        waiter.join(timeout)
    return process.returncode


def _kill_process_group(process: subprocess.Popen[bytes]) -> None:
    """Does nothing once `process` has been reaped, since its pid may then be reused."""
    if process.returncode is None:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)


def _read_tail(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - MAX_OUTPUT_BYTES))
    return file.read(MAX_OUTPUT_BYTES).decode(errors="replace")
