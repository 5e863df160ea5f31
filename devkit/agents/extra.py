"""The extra `agents`: whether it is installed, and the command that installs it."""

import importlib.util
import shlex
import sys
lazy from importlib import metadata

from devkit.core.errors import MachineError


def require_agents_extra() -> None:
    if not all(map(importlib.util.find_spec, ("dbos", "pydantic_ai", "pydantic_ai_harness", "jsonschema"))):
        raise MachineError("agents-not-installed", "running agents needs the extra `agents`", build_install_command())


def build_install_command() -> str:
    """It names the extra's packages, since no index has devkit and its original source may be gone or newer."""
    declared = (line.partition(";") for line in metadata.requires("agent-devkit") or ())
    packages = [package.strip() for package, _, marker in declared if "agents" in marker]
    if importlib.util.find_spec("pip"):
        return shlex.join([sys.executable, "-m", "pip", "install", *packages])
    return shlex.join(["uv", "pip", "install", "--python", sys.executable, *packages])  # uv's environments have no pip
