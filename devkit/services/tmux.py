"""All of tmux: one session, `dev`, with a window for each run.

Windows of an existing session are managed through libtmux. libtmux runs tmux with this process's environment, which a
new server would pass to every window that the user opens, so `_run_client` creates the session and its server.
"""

import os
import re
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress

import psutil
lazy import libtmux
lazy from libtmux.exc import TmuxCommandTimeout

from devkit.core import operating_system, subprocesses
from devkit.core.errors import MachineError
from devkit.core.lazy_imports import defer_imports_of
from devkit.core.subprocesses import CommandResult

SESSION_NAME = "dev"
_SESSION_TARGET = f"={SESSION_NAME}:"  # without `=`, tmux matches by prefix and would select `dev-other`
_TIMEOUT_SECONDS = 8
_RETRY_INTERVAL_SECONDS = 0.02
_NO_SERVER_ERROR = re.compile(r"no server running on|error connecting to .*\(No such file or directory\)")
_NEW_WINDOW_FORMAT = "#{window_id} #{remain-on-exit}"
# These are appended to the command that opens a window: one tmux invocation, which no other client can interleave.
_LIST_PANES = (
    *(";", "list-panes", "-s", "-t", _SESSION_TARGET),
    *("-F", "#{window_id} #{window_name}//#{pane_start_command}"),
)
# A user's tmux.conf may enable these options, and either would end every service when no client is attached.
_DISABLE_UNATTACHED_EXIT = (
    *(";", "set-option", "-t", _SESSION_TARGET, "destroy-unattached", "off"),
    *(";", "set-option", "-s", "exit-unattached", "off"),
)


def find_executable(env: Mapping[str, str]) -> str:
    if path := shutil.which("tmux", path=env.get("PATH")):
        return path
    raise MachineError(
        "tmux-missing", "tmux is not installed, or not on PATH", "sudo apt-get install tmux (macOS: brew install tmux)"
    )


def check_server(env: Mapping[str, str]) -> None:
    """Raise the error that `open_window` would, as far as it shows without starting a server or opening a window."""
    if (stderr := _check_namespace(env)) and not _NO_SERVER_ERROR.search(stderr):
        raise _create_window_error(stderr)


def open_window(env: Mapping[str, str], name: str, unique_name: str, argv: list[str], checkout_id: str) -> None:
    """Run `argv` in a new window, which closes when `argv` exits.

    The window is renamed to `unique_name` if an older window has `name` and a command without `checkout_id`. Of two
    windows that open concurrently only the newer one is renamed, so no lock is needed.
    """
    window_line, *pane_lines = _create_window(env, _sanitize_window_name(name), argv).splitlines()
    window_id, _, remain_on_exit = window_line.partition(" ")
    if remain_on_exit != "off":
        _run_command(env, "set-option", "-w", "-t", window_id, "remain-on-exit", "off")
    if _has_name_conflict(window_id, pane_lines, checkout_id):
        _run_command(env, "rename-window", "-t", window_id, "--", _sanitize_window_name(unique_name))


def build_attach_command(env: Mapping[str, str], socket_path: str, pane_id: str) -> list[str]:
    command = "switch-client" if _get_enclosing_socket_path(env) == socket_path else "attach-session"
    return [find_executable(env), "-u", "-S", socket_path, command, "-t", pane_id]


def _create_window(env: Mapping[str, str], name: str, argv: list[str]) -> str:
    """Returns a line in `_NEW_WINDOW_FORMAT`, followed by the session's panes unless the session is new."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    # Another command may create the session, or close its last window, between any two calls.
    while True:
        options = ("-d", "-P", "-F", _NEW_WINDOW_FORMAT, "-n", name, *argv)
        error = ""
        if _is_own_socket(_resolve_socket_path(env)) and not _check_namespace(env):
            arguments = ("new-window", "-t", _SESSION_TARGET, *options, *_LIST_PANES, *_DISABLE_UNATTACHED_EXIT)
            _, output, error = _run_command(env, *arguments)
            if output:
                return output
        arguments = ("new-session", "-s", SESSION_NAME, "-x", "160", "-y", "48", *options, *_DISABLE_UNATTACHED_EXIT)
        _, output, session_error = _run_client(env, *arguments)
        if output:
            return output
        session_exists = "duplicate session" in session_error
        if not (session_exists and error):
            error = session_error
        if time.monotonic() > deadline:
            raise _create_window_error(error)
        if "invalid window name" in error:  # tmux 3.7.0 rejects `.` and `:`
            name = re.sub(r"[^\w/-]", "_", name)
        elif not session_exists:
            time.sleep(_RETRY_INTERVAL_SECONDS)


def _has_name_conflict(window_id: str, pane_lines: list[str], checkout_id: str) -> bool:
    panes = [match.groups() for line in pane_lines if (match := re.fullmatch(r"@(\d+) (.*?)//(.*)", line))]
    own_names = {name for number, name, _ in panes if f"@{number}" == window_id}
    return any(
        name in own_names and int(number) < int(window_id[1:]) and checkout_id not in command
        for number, name, command in panes
    )


def _sanitize_window_name(name: str) -> str:
    """tmux expands `#{…}` in a name, and runs `#(…)`."""
    return "".join(character if character.isprintable() else "_" for character in name).replace("#", "_")


# Server selection


def _resolve_socket_path(env: Mapping[str, str]) -> str:
    """The socket that `_run_client` reaches with `env`. libtmux would resolve it from this process's environment."""
    socket_name = env.get("DEVKIT_TMUX_SOCKET")
    if not socket_name and _is_own_socket(path := _get_enclosing_socket_path(env)):
        return path
    directory = env["TMUX_TMPDIR"] if os.path.exists(env.get("TMUX_TMPDIR", "")) else "/tmp"
    return f"{directory}/tmux-{os.getuid()}/{socket_name or 'default'}"


def _get_enclosing_socket_path(env: Mapping[str, str]) -> str:
    """The socket of the tmux server in whose pane the caller runs, or an empty string."""
    return env.get("TMUX", "").rsplit(",", 2)[0]


def _is_own_socket(path: str) -> bool:
    with suppress(OSError):
        return os.stat(path).st_uid == os.getuid()
    return False


def _check_namespace(env: Mapping[str, str]) -> str:
    """Raise if the server is in another PID namespace. Returns tmux's error output if no server responded."""
    query = ("display-message", "-p", "#{pid}")
    result = _run_client(env, *query)
    if not result.stdout.strip().isdigit():
        return result.stderr
    # The second query distinguishes an invisible server from one that has just exited.
    if not _is_visible_server(int(result.stdout)) and _run_client(env, *query).stdout == result.stdout:
        raise create_namespace_error("the tmux server")
    return ""


def _is_visible_server(pid: int) -> bool:
    if operating_system.get_pid_namespace() is None:
        return True
    try:
        return operating_system.query_process(psutil.Process(pid).name).startswith("tmux")
    except psutil.Error:
        return False


# Invocation. `-u` stops tmux from replacing non-ASCII characters in its output under a locale such as C.


def _run_command(env: Mapping[str, str], *arguments: str) -> CommandResult:
    """Send a command that cannot start a server."""
    socket_path, executable = _resolve_socket_path(env), find_executable(env)
    try:
        with defer_imports_of("libtmux", "libtmux.*"):
            server = libtmux.Server(socket_path=socket_path, tmux_bin=executable, timeout=_TIMEOUT_SECONDS)
            result = server.cmd("-u", *arguments)
    except TmuxCommandTimeout:
        raise _create_timeout_error() from None
    return CommandResult(result.returncode, "\n".join(result.stdout), "\n".join(result.stderr))


def _run_client(env: Mapping[str, str], *arguments: str) -> CommandResult:
    """Run tmux with exactly `env`, outside the checkout, whose directory a new server must not keep open."""
    socket_options = ["-L", name] if (name := env.get("DEVKIT_TMUX_SOCKET")) else []
    home = env.get("HOME", "/")
    if not _is_own_socket(_get_enclosing_socket_path(env)):
        # `sudo -E` keeps TMUX, but that server would run the windows as its own user.
        env = {key: value for key, value in env.items() if key != "TMUX"}
    argv = [find_executable(env), "-u", *socket_options, *arguments]
    result = subprocesses.run_program(argv, home if os.access(home, os.X_OK) else "/", env, _TIMEOUT_SECONDS)
    if result.exit_code is None:
        raise _create_timeout_error()
    return result


# Errors


def create_namespace_error(subject: str) -> MachineError:
    """The error for a process, described by `subject`, whose pid has no meaning in this PID namespace."""
    return MachineError(
        "other-pid-namespace",
        f"{subject} runs in another PID namespace than this command (one of them is in a sandbox or container), "
        "so devkit cannot start, stop or inspect processes from here",
        "run this where the services were started, usually outside the sandbox; while they are healthy, "
        "`devkit ensure`, `status`, `shot`, `browser` and `logs` work from here",
    )


def _create_window_error(stderr: str) -> MachineError:
    return MachineError(
        "tmux-failed",
        f"tmux opens no window: {stderr.strip()}",
        "correct that until `tmux new-session -d` works; or set DEVKIT_TMUX_SOCKET=devkit to use another server",
    )


def _create_timeout_error() -> MachineError:
    return MachineError(
        "tmux-silent",
        f"the tmux server did not respond in {_TIMEOUT_SECONDS} s",
        "if it is suspended, `kill -CONT` it; or set DEVKIT_TMUX_SOCKET=devkit to use a server of devkit's own",
    )
