"""The engine's shell, under our names."""

import shlex
from typing import Annotated

from pydantic import Field
from pydantic_ai_harness import Shell

from devkit.agents.engine.toolset import ToolRunContext, TurnContext
from devkit.core.subprocesses import build_shell_argv

# Its list of denied commands looks only at a command's first word, so it would hinder without protecting.
_SHELL = Shell[TurnContext](denied_commands=[], allow_interactive=True).get_toolset()


async def shell_command(
    ctx: ToolRunContext,
    command: str,
    timeout_seconds: Annotated[float, Field(gt=0, le=3000)] = 120,
    background: bool = False,
) -> str:
    """Run a bash command at the root of the checkout, with no input. With `background` it returns an id at once."""
    in_bash = f"exec {shlex.join(build_shell_argv(command))}"  # the engine would use sh
    if background:
        return (await _SHELL.start_command(ctx, in_bash)).replace(repr(in_bash), repr(command))
    return await _SHELL.run_command(ctx, in_bash, timeout=timeout_seconds)


async def shell_command_status(ctx: ToolRunContext, command_id: str) -> str:
    """The state and recent output of a background command."""
    return await _SHELL.check_command(ctx, command_id)


async def shell_command_kill(ctx: ToolRunContext, command_id: str) -> str:
    """Stop a background command, and give its last output."""
    return await _SHELL.stop_command(ctx, command_id)
