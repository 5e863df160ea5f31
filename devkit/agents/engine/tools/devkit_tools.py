"""devkit's own tools, as `devkit mcp` offers them."""

import asyncio
import functools
import inspect
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, Literal

from pydantic_ai import BinaryContent

from devkit.agents.definitions import manage
from devkit.agents.definitions.mcp_config import Scope
from devkit.agents.definitions.tool_rules import DEVKIT_TOOLS
from devkit.agents.engine.toolset import ToolOutput, ToolRunContext
from devkit.api import tools


async def manage_custom_agents(
    action: Literal["list", "get", "put", "delete"],
    key: str | None = None,
    scope: Scope | None = None,
    agent: dict[str, Any] | None = None,
) -> dict[str, object]:
    return (await asyncio.to_thread(manage.manage_custom_agents, action, key, scope, agent)).json()


manage_custom_agents.__doc__ = manage.manage_custom_agents.__doc__


def _wrap_devkit_tool(function: Callable[..., tools.ToolOutput]) -> Callable[..., Any]:
    @functools.wraps(function)
    async def call_tool(ctx: ToolRunContext, **arguments: Any) -> ToolOutput:
        with nullcontext() if ctx.deps.spec.limits.allows_tool("shell_command") else tools.confine_tools():
            output = await tools.run_cancellable(
                ctx.deps.environment.checkout.context, functools.partial(function, **arguments)
            )
        return ToolOutput(
            output.text, [BinaryContent(data, media_type=kind) for data, kind in output.images], output.ok
        )

    signature = inspect.signature(function)
    context = inspect.Parameter("ctx", inspect.Parameter.POSITIONAL_ONLY, annotation=ToolRunContext)
    call_tool.__signature__ = inspect.Signature([context, *signature.parameters.values()])  # type: ignore[attr-defined]
    call_tool.__annotations__ = {"ctx": ToolRunContext, **function.__annotations__, "return": Any}
    return call_tool


def list_tool_functions() -> list[Callable[..., Any]]:
    return [manage_custom_agents, *(_wrap_devkit_tool(tools.TOOLS[name]) for name in DEVKIT_TOOLS)]
