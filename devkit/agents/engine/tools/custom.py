"""Custom tools: plugins', the agent's own, and those of the script that started the thread."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from jsonschema import validators
from jsonschema.exceptions import best_match
from pydantic_ai import Tool, ToolFailed
from referencing import Registry

from devkit.agents import catalog
from devkit.agents.definitions.agent_repository import list_plugin_files
from devkit.agents.engine.toolset import TurnContext
from devkit.agents.plugins.script_tools import call_script_tool
from devkit.agents.plugins.tools import RegisteredTool
from devkit.agents.threads.handle import Thread
from devkit.agents.threads.records import ScriptTools, ToolSpec


async def add_custom_tools(turn: TurnContext) -> list[str]:
    """Add the custom tools that `turn` may use to it, and return a message for each file that failed to load."""
    thread_spec, checkout, problems = turn.spec, turn.environment.checkout, []
    if not thread_spec.limits.may_have_custom_tools:
        return []
    tools: dict[str, tuple[ToolSpec, Callable[[dict[str, Any]], Awaitable[Any]]]] = {}
    if thread_spec.agent.folder or list_plugin_files(checkout):
        loaded = await asyncio.to_thread(catalog.load_plugins, checkout, turn.client, thread_spec.agent.folder)
        problems = loaded.problems
        tools |= {name: (tool.spec, partial(_call_plugin_tool, turn, tool)) for name, tool in loaded.tools.items()}
    if script_tools := thread_spec.hosted:
        tools |= {
            spec.name: (spec, partial(_call_script_tool, turn, script_tools, spec.name)) for spec in script_tools.tools
        }
    turn.tools |= {
        name: _create_validated_tool(*tool) for name, tool in tools.items() if thread_spec.limits.allows_tool(name)
    }
    return problems


async def _call_plugin_tool(turn: TurnContext, tool: RegisteredTool, input: dict[str, Any]) -> Any:
    turn.environment.apply_to_process()
    return await tool.call_function(input, Thread(turn.client, turn.thread_id))


async def _call_script_tool(turn: TurnContext, script_tools: ScriptTools, name: str, input: dict[str, Any]) -> str:
    ok, text = await call_script_tool(script_tools, turn.thread_id, name, input)
    if not ok:
        raise ToolFailed(text)
    return text


def _create_validated_tool(spec: ToolSpec, execute: Callable[[dict[str, Any]], Awaitable[Any]]) -> Tool[TurnContext]:
    async def call_tool(**input: Any) -> Any:
        # An empty registry, so that a `$ref` is never fetched from the network.
        validator = validators.validator_for(spec.input_schema)(spec.input_schema, registry=Registry())
        if error := best_match(validator.iter_errors(input)):
            raise ToolFailed(f"wrong input at {error.json_path}: {error.message}")
        return await execute(input)

    return Tool.from_schema(call_tool, spec.name, spec.description, spec.input_schema)
