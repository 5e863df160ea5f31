"""Distinguishes a Procfile that deploys an app from one that runs it for development."""

import re
from pathlib import Path

from devkit.frameworks import registry
from devkit.frameworks.descriptor import Runtime
from devkit.frameworks.runtimes import RUNTIMES
from devkit.project.config import Config
from devkit.project.programs import list_programs

_DEVELOPMENT_WORD = re.compile(r"([\w./]*[/:-])?dev(:\S*)?|(--)?watch(=\S*)?|--(reload|hot|debug)")
_DEV_SCRIPT = re.compile(r"\b(npm|pnpm|yarn|bun)( run)? dev\b")
_MIGRATION_WORDS = r"migrat(?!ions?/)|\bdb[ :](push|upgrade|prepare|setup|seed)\b"


def is_for_production(config: Config, directory: Path) -> bool:
    """A Procfile is for production, by convention, unless one of its processes is a dev server or a watcher."""
    development_pattern = registry.build_pattern(lambda framework: framework.development_pattern)
    for service in config.services.values():
        for program in list_programs(service.command or "", directory):
            if re.search(development_pattern, program.text) or any(map(_DEVELOPMENT_WORD.fullmatch, program.argv)):
                return False
        if _DEV_SCRIPT.search(service.command or ""):
            return False
    return True


def detect_runtime(config: Config, directory: Path) -> Runtime | None:
    """Return the runtime of a server whose command shows that it is not written in JavaScript."""
    server = config.services[config.get_front_service() or next(iter(config.services))]
    runtimes = {registry.get_program_runtime(each.name) for each in list_programs(server.command or "", directory)}
    return next((runtime for runtime in RUNTIMES if runtime in runtimes and runtime != "javascript"), None)


def find_migration(config: Config, directory: Path) -> str | None:
    """Return the name of the first process that migrates a database."""
    tool_pattern = registry.build_pattern(lambda framework: framework.migrations.command_pattern)
    for name, service in config.services.items():
        programs = list_programs(service.command or "", directory)
        commands = [service.command or "", *(" ".join(program.argv) for program in programs)]
        if any(re.search(f"{_MIGRATION_WORDS}|{tool_pattern}", command) for command in commands):
            return name
    return None
