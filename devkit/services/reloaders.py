"""Tells from a run's processes which of them reload their source, and what the others can load.

The process tree is the evidence, because a command such as `make dev` or `npm start` hides the server.
"""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from devkit.frameworks import registry
from devkit.frameworks.descriptor import ReloadMode, Runtime
from devkit.frameworks.runtimes import RUNTIMES

_BUILD_TOOLS = re.compile(r"\b(?:go|cargo|swift|zig|dart|crystal|stack|cabal) (?:run|build)\b")
_SHELLS = {"sh", "bash", "dash", "zsh"}


class ProcessInfo(NamedTuple):
    pid: int
    parent_pid: int
    argv: list[str]
    executable: str = ""
    cwd: str = ""
    env: Mapping[str, str] = {}
    is_built_by_run: bool = False  # `executable` was written after the run started


def list_announced_reloaders(tree: Mapping[int, ProcessInfo], log_lines: Iterable[str]) -> set[int]:
    """Return the pids of the reloaders that show in a child's environment or in the log, and not in their arguments."""
    variables = registry.list_reloader_variables()
    children = (process for process in tree.values() if "true" in map(process.env.get, variables))
    pid_pattern = re.compile(registry.build_log_pattern(lambda logs: logs.reloader_pid_prefix) + r"(?P<pid>\d+)")
    logged = {int(match["pid"]) for line in log_lines if (match := pid_pattern.search(line))}
    return logged | {process.parent_pid for process in children}


def get_template_reload_seconds(serving: Collection[ProcessInfo]) -> float:
    """Return how long any of `serving` may answer with a cached template after an edit."""
    return max(
        (
            framework.template_reload_seconds
            for framework in registry.FRAMEWORKS
            if any(process.env.get(framework.reloader_variable) == "true" for process in serving)
        ),
        default=0,
    )


def get_reload_mode(process: ProcessInfo) -> ReloadMode | None:
    """Return how `process` reloads the source of itself and its descendants, or None if it does not."""
    # A process that sets its title has the whole command line in one argument.
    words = process.argv[0].split() if process.argv and not any(process.argv[1:]) else process.argv
    if not words or _get_program_name(words[0]) in _SHELLS:
        return None
    commands = [" ".join([_get_program_name(words[index]), *words[index + 1 :]]) for index in _find_programs(words)]
    if _matches_dev_server(commands, "live"):
        return "live"
    program_name = commands[-1].partition(" ")[0]
    # A task runner's arguments are other processes' commands, which are judged in those processes.
    if any(" " in word for word in words[1:]) and not _matches_dev_server([program_name], "restart"):
        return None
    return "restart" if _matches_dev_server(commands, "restart") else None


def _matches_dev_server(commands: list[str], mode: ReloadMode) -> bool:
    servers = (framework.dev_server for framework in registry.FRAMEWORKS)
    pattern = registry.join_patterns(each.command_pattern for each in servers if each and each.reload_mode == mode)
    return any(re.match(pattern, command) for command in commands)


def _find_programs(words: list[str]) -> list[int]:
    """Return the indexes in `words` of the executable and, for an interpreter, of its script or module."""
    if not _get_interpreter(words[0]):
        return [0]
    script = (index for index, word in enumerate(words) if index and not word.startswith("-"))
    return [0, *list(script)[:1]]


def list_entry_arguments(process: ProcessInfo) -> list[str]:
    """Return the arguments of `process` that may be its entry file: the executable, or scripts of an interpreter."""
    if not (process.argv and _get_interpreter(process.argv[0])):
        return [process.executable]
    return [word for word in process.argv[1:] if re.search(r"\.([cm]?[jt]sx?|py|r[bu]|php|jar|dll)$|(^|/)bin/", word)]


def _get_program_name(path: str) -> str:
    return re.sub(r"\.([cm]?js|py|rb)$", "", os.path.basename(path))


def _get_interpreter(executable: str) -> Runtime | None:
    name = os.path.basename(executable)
    return next((runtime for runtime, each in RUNTIMES.items() if re.fullmatch(each.interpreter_pattern, name)), None)


def list_ancestors(process: ProcessInfo, tree: Mapping[int, ProcessInfo]) -> list[ProcessInfo]:
    """Return `process` and its ancestors within `tree`, nearest first."""
    chain = [process]
    while (parent := tree.get(chain[-1].parent_pid)) and parent not in chain:
        chain.append(parent)
    return chain


def list_serving_processes(tree: Mapping[int, ProcessInfo], listener_pids: Collection[int]) -> list[ProcessInfo]:
    """Return the processes that hold a port or, for a service that has none, its scripts and those with no child."""
    if listening := [tree[pid] for pid in listener_pids if pid in tree]:
        return listening
    parent_pids = {process.parent_pid for process in tree.values()}
    return [
        process
        for process in tree.values()
        if process.pid not in parent_pids or _is_project_script(process)  # its child may be a compiler
    ]


def _is_project_script(process: ProcessInfo) -> bool:
    """Whether `process` is an interpreter whose last script argument is not an installed program."""
    scripts = list_entry_arguments(process) if process.argv and _get_interpreter(process.argv[0]) else []
    return bool(scripts) and "bin/" not in scripts[-1] and "node_modules/" not in scripts[-1]


def get_runtime(process: ProcessInfo, root: str, commands: Iterable[str]) -> Runtime | None:
    """Return None for an installed program, such as redis-server, that cannot load the source under `root`."""
    if runtime := _get_interpreter(process.executable) or _get_interpreter(process.argv[0] if process.argv else ""):
        return runtime
    is_installed = not process.executable.startswith(root + os.sep) or "/node_modules/" in process.executable
    is_built = process.is_built_by_run or any(_BUILD_TOOLS.search(command) for command in commands)
    return "other" if is_built or not is_installed else None
