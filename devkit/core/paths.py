"""The directories of devkit's per-user state and configuration.

The command's fast path imports this file, so it uses strings for paths and has almost no imports.
"""

import os
lazy from collections.abc import Mapping
lazy from zlib import crc32

PACKAGE_DIRECTORY = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_MAX_SOCKET_DIRECTORY_LENGTH = 60  # a Unix socket's whole path is limited to about 104 bytes


def get_process_environment() -> dict[str, str]:
    """This process's environment, with DEVKIT_HOME expanded so that another process resolves it identically."""
    return expand_home(os.environ)


def expand_home(env: Mapping[str, str]) -> dict[str, str]:
    """A copy of `env` with a leading `~` in DEVKIT_HOME expanded. An MCP host's config passes through no shell."""
    expanded = dict(env)
    if directory := env.get("DEVKIT_HOME"):
        if directory.partition("/")[0] == "~" and env.get("HOME"):
            directory = env["HOME"].rstrip("/") + directory[1:]
        expanded["DEVKIT_HOME"] = os.path.expanduser(directory)
    return expanded


def get_state_directory(env: Mapping[str, str]) -> str:
    """The directory for leases, process records, databases and threads."""
    return _resolve_user_directory(env, "XDG_STATE_HOME", ".local/state")


def get_config_directory(env: Mapping[str, str]) -> str:
    """The directory for personal agents, MCP servers and their tokens."""
    return _resolve_user_directory(env, "XDG_CONFIG_HOME", ".config")


def _resolve_user_directory(env: Mapping[str, str], variable: str, default: str) -> str:
    if devkit_home := env.get("DEVKIT_HOME"):
        return devkit_home
    base = env.get(variable) or os.path.join(env.get("HOME") or os.path.expanduser("~"), default)
    directory = os.path.join(base, "devkit")
    if os.geteuid() == 0 and os.stat(find_existing_ancestor(directory)).st_uid != 0:
        # `sudo -E` keeps another user's HOME, where root's private files would lock that user out.
        return os.path.join(os.path.expanduser("~root"), default, "devkit")
    return directory


def find_existing_ancestor(path: str) -> str:
    """`path` if it exists, else its nearest parent that does."""
    path = os.path.abspath(path)
    while not os.path.exists(path):
        path = os.path.dirname(path)
    return path


def get_socket_directory(env: Mapping[str, str]) -> str:
    directory = os.path.join(get_state_directory(env), "sockets")
    if len(encoded := os.fsencode(directory)) <= _MAX_SOCKET_DIRECTORY_LENGTH:
        return directory
    return f"/tmp/devkit-{os.getuid()}-{crc32(encoded):08x}"


def get_daemon_socket_path(env: Mapping[str, str], root: str) -> str:
    """Named after the inode of `root`, so that a client finds it with one `stat` and without reading the project."""
    status = os.stat(root)
    return f"{get_socket_directory(env)}/{status.st_dev:x}-{status.st_ino:x}"


def is_private_directory(directory: str) -> bool:
    status = os.lstat(directory)
    return status.st_uid == os.getuid() and status.st_mode & 0o170077 == 0o040000


def is_disposable_machine(env: Mapping[str, str]) -> bool:
    """Whether this machine is discarded after use. `DEVKIT_DISPOSABLE` overrides the marker file."""
    if setting := env.get("DEVKIT_DISPOSABLE"):
        return setting.strip().lower() not in ("", "0", "false", "no", "off")
    return os.path.exists(get_disposable_marker_path(env))


def get_disposable_marker_path(env: Mapping[str, str]) -> str:
    return os.path.join(get_state_directory(env), "disposable")


def get_bundled_directory(name: str) -> str:
    """`skills` or `templates`: inside the package when installed from a wheel, beside it in the source tree."""
    wheel_path = os.path.join(PACKAGE_DIRECTORY, name)
    return wheel_path if os.path.isdir(wheel_path) else os.path.join(os.path.dirname(PACKAGE_DIRECTORY), name)
