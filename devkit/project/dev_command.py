"""Builds the command that runs an app's dev server, from a package script or a framework's entry file."""

import re
import shlex
from itertools import dropwhile
from pathlib import Path

from devkit.frameworks import registry
from devkit.frameworks.descriptor import PYTHON_PLACEHOLDER, EntryFile
from devkit.project import package_managers, shell_syntax
from devkit.project.package_json import read_package_json


def build_dev_command(directory: Path, script: str = "dev") -> str | None:
    """Return the command that runs `script` of `package.json`, on $PORT if its server has a port flag.

    Returns None if there is no such script.
    """
    body = read_package_json(directory).scripts.get(script)
    if body is None:
        return None
    flag = _find_port_flag(body)
    return build_script_command(directory, script, f"{flag} $PORT" if flag else "")


def build_script_command(directory: Path, script: str, arguments: str = "") -> str:
    """Return the command that runs `script` with the package manager of `directory`. `arguments` is shell text."""
    manager = package_managers.detect_package_manager(directory)
    command = f"{manager} run {shlex.quote(script)}"
    if not arguments:
        return command
    return f"{command} -- {arguments}" if manager == "npm" else f"{command} {arguments}"


def build_entry_command(directory: Path, entry_file: EntryFile) -> str:
    """Return the dev command of `entry_file`, with the Python interpreter that `directory` has now."""
    if not entry_file.dev_command.startswith(PYTHON_PLACEHOLDER):
        return entry_file.dev_command
    return insert_interpreter(entry_file.dev_command, package_managers.build_python_command(directory))


def insert_interpreter(command: str, python_command: str) -> str:
    """Return a descriptor's `command` with `python_command` for its placeholder, if it has one."""
    if command.startswith(PYTHON_PLACEHOLDER):
        return python_command + command.removeprefix(PYTHON_PLACEHOLDER)
    return command


def _find_port_flag(script_body: str) -> str | None:
    """Return the port flag to append to `script_body`, whose last command must be a known dev server."""
    operator, words = shell_syntax.parse_commands(script_body)[-1]
    if operator.strip(")\n") not in ("", "&&", ";"):  # it runs beside another command, or as a fallback
        return None
    words = tuple(dropwhile(lambda word: word == "cross-env" or shell_syntax.is_assignment(word), words))
    for server in (framework.dev_server for framework in registry.FRAMEWORKS):
        if server and (flag := server.port_flag):
            if re.match(rf"(?:{flag.command_pattern or server.command_pattern})(?!\S)", " ".join(words)):
                has_flag = any(word.partition("=")[0] in flag.names for word in words)
                return flag.names[0] if flag.overrides_script or not has_flag else None
    return None
