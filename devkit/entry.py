"""The entry points of the commands.

Importing the CLI and its libraries takes ten times as long as a warm `ensure` itself. So the arguments go first to the
checkout's daemon, which has it all loaded and runs the same code. If there is no daemon, or it declines, or it returns
a plan with actions, the command runs in this process.
"""

import os
import sys
lazy import gc
lazy import signal

from devkit.core import paths
from devkit.ipc import protocol
lazy from devkit.cli.main import run_locally
lazy from devkit.core.errors import translate_error

_HELLO_TIMEOUT_SECONDS = 0.5
_GC_ALLOCATION_THRESHOLD = 100_000  # more than a command's imports allocate, which creates no garbage


def main() -> None:
    _run_command(sys.argv[1:])


def ensure() -> None:
    _run_command(["ensure", *sys.argv[1:]])


def _run_command(argv: list[str]) -> None:
    if sys.getfilesystemencoding() != "utf-8":  # paths and variables could not hold the text of an env file
        os.execv(sys.executable, [sys.executable, "-Xutf8", *sys.orig_argv[1:]])
    _prepare_standard_streams()
    try:
        daemon_output = _run_in_daemon(argv)
        status = _write_output(*(daemon_output or _run_in_this_process(argv)))
    except KeyboardInterrupt:
        os._exit(130)
    except BrokenPipeError:
        os._exit(141)
    if daemon_output:
        os._exit(status)  # nothing is open, and tearing the interpreter down costs a tenth of the command
    gc.freeze()  # the interpreter's final collections would otherwise traverse every imported module
    sys.exit(status)


def _run_in_this_process(argv: list[str]) -> tuple[int, str, str]:
    gc.set_threshold(_GC_ALLOCATION_THRESHOLD)
    return run_locally(argv, _report_progress, _exec_command)


def _prepare_standard_streams() -> None:
    """A closed stream becomes /dev/null. Otherwise the next file or socket to be opened would take its descriptor."""
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            _redirect_to_null(descriptor)
            setattr(sys, name, open(descriptor, "w" if descriptor else "r", closefd=False))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):  # buffered even under PYTHONUNBUFFERED, as argparse ignores a failed write
        stream.reconfigure(encoding="utf-8", errors="replace", write_through=False)  # type: ignore[union-attr]


def _redirect_to_null(descriptor: int) -> None:
    if (null := os.open(os.devnull, os.O_RDWR)) != descriptor:
        os.dup2(null, descriptor)
        os.close(null)
    os.set_inheritable(descriptor, True)


def _write_output(status: int, stdout: str, stderr: str) -> int:
    """Return the exit status, which is a failure if `stdout` could not be written."""
    try:
        sys.stdout.write(stdout)
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as exception:
        _redirect_to_null(1)  # the interpreter flushes again at exit
        error = translate_error(OSError(exception.errno, exception.strerror, "standard output"))
        error.fix = "redirect the output to a writable file on a disk with free space"
        status, stderr = error.exit_code, f"{error}\n"
    _write_to_stderr(stderr)
    return status


def _write_to_stderr(text: str) -> None:
    """A failure has nowhere to be reported, and must not stop the command."""
    try:
        sys.stderr.write(text)
        sys.stderr.flush()
    except OSError:
        _redirect_to_null(2)


def _run_in_daemon(argv: list[str]) -> tuple[int, str, str] | None:
    """Return the exit status and output, or None if the command must run in this process."""
    env = paths.get_process_environment()
    try:
        directory = cwd = os.getcwd()
        while not os.path.exists(path := paths.get_daemon_socket_path(env, directory)):
            if directory == "/":
                return None
            directory = os.path.dirname(directory)
        request = ("command", cwd, env, paths.PACKAGE_DIRECTORY, argv)
        kind, *values = protocol.exchange_frames(path, request, _report_progress, _HELLO_TIMEOUT_SECONDS)
    except OSError:
        return None
    if kind == "exec":
        _exec_command(*values)
    return tuple(values) if kind == "done" else None


def _exec_command(argv: list[str], env: dict[str, str]) -> str:
    """Replace this process with `argv`. If that fails, return the reason."""
    previous_handler = signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that would be inherited
    try:
        os.execvpe(argv[0], argv, env)
    except OSError as error:
        signal.signal(signal.SIGPIPE, previous_handler)
        return str(error.strerror)


def _report_progress(line: str) -> None:
    _write_to_stderr(f"{line}\n")
