"""The part of the plugin API that creates agents and registers tools and modes."""

import asyncio
import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import Any

import msgspec
lazy from jsonschema import SchemaError, validators

from devkit.agents.definitions import tool_rules
from devkit.agents.definitions.schema import AgentDefinition, AgentValidationError, check_key, parse_definition
from devkit.agents.plugins.script_tools import ToolServer
from devkit.agents.plugins.tools import RegisteredTool, ToolFunction
from devkit.agents.threads.client import DEFAULT_TIMEOUT_SECONDS
from devkit.agents.threads.handle import Response, Thread, Threads, active_threads
from devkit.agents.threads.records import AgentChoice, ScriptTools, ToolSpec
from devkit.core.context import OptionalPath
from devkit.core.errors import UsageError
from devkit.project import Checkout
lazy from devkit.agents.definitions.agent_repository import list_plugin_tool_names
lazy from devkit.agents.definitions.mcp_config import load_mcp_servers


class Agent:
    def __init__(self, kit: BaseKit, choice: AgentChoice) -> None:
        self.name = choice.key
        self.definition: AgentDefinition = choice.definition
        self._kit = kit
        self._choice = choice

    async def create_thread(self, parent_thread_id: str | None = None, show: bool = False) -> Thread:
        """A thread with no messages yet. `show` opens it in a `dev` window."""
        client, script_tools = self._kit.threads.client, self._kit.serve_tools()
        return Thread(
            client, await asyncio.to_thread(client.create_thread, self._choice, parent_thread_id, show, script_tools)
        )

    async def run(
        self, message: str, parent_thread_id: str | None = None, timeout: float = DEFAULT_TIMEOUT_SECONDS
    ) -> Response:
        """One turn in a new thread."""
        client, script_tools = self._kit.threads.client, self._kit.serve_tools()
        thread_id, seq = await asyncio.to_thread(
            client.start_thread, self._choice, message, parent_thread_id, script_tools=script_tools
        )
        return Response((await client.wait_for_answer(thread_id, seq, timeout)).text, thread_id)


class BaseKit:
    """`catalog.Kit` adds `get_agent`, which loads plugins and so depends on this class."""

    def __init__(self, cwd: OptionalPath = None) -> None:
        self.checkout = Checkout.discover(cwd)
        self.tools: dict[str, RegisteredTool] = {}
        self.modes: dict[str, AgentChoice] = {}
        self.threads = Threads(self.checkout)

    def create_agent(
        self,
        name: str,
        model: str | None = None,
        instructions: str = "",
        tools: str | Sequence[str] | Mapping[str, Sequence[str]] | None = None,
        display: Mapping[str, str] | None = None,
        *,
        server_only: bool = False,
        mcp_servers: Sequence[str] = (),
    ) -> Agent:
        """`display` may hold `label`, `color` and `description`."""
        if not isinstance(name, str) or not name.strip():
            raise AgentValidationError({"name": "must be some text"})
        if not isinstance(display, Mapping | None) or set(display or ()) - {"label", "color", "description"}:
            raise AgentValidationError({"display": "must be a dict with label, color or description"})
        fields = {"label": name[:24], "description": name[:119], **(display or {}), "instructions": instructions}
        definition = parse_definition(
            {**fields, "model": model, "tools": tools, "serverOnly": server_only, "mcpServers": mcp_servers},
            list_custom_tools=lambda: [*self.tools, *list_plugin_tool_names(self.checkout)],
            server_ids=load_mcp_servers(self.checkout) if mcp_servers else None,
        )
        key = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:64] or "agent"
        return Agent(self, AgentChoice(key, definition, "plugin"))

    def register_tool(
        self, name: str, description: str, input_schema: Mapping[str, Any], execute: ToolFunction
    ) -> None:
        """`execute(input, ctx)` may be async. It returns text or anything that JSON can hold."""

        def build_error(reason: str) -> UsageError:
            return UsageError("bad-tool", f"the tool {name!r} {reason}", "correct its register_tool call")

        if not isinstance(name, str) or not tool_rules.TOOL_NAME_PATTERN.fullmatch(name):
            raise build_error("needs a name of 1 to 64 letters, digits, hyphens and underscores")
        if name in (*tool_rules.BUILT_IN_TOOLS, "run_code", "search_tools") or name.startswith("mcp__"):
            raise build_error("has a name that is reserved for a built-in or MCP tool")
        if not isinstance(description, str) or not _accepts_two_arguments(execute):
            raise build_error("needs a description and a function execute(input, ctx)")
        if not isinstance(input_schema, Mapping) or input_schema.get("type", "object") != "object":
            raise build_error('needs an input_schema of {"type": "object", "properties": {…}}')
        schema = {"type": "object", "properties": {}, **input_schema}
        try:
            validators.validator_for(schema).check_schema(schema)
        except SchemaError as error:
            raise build_error(f"has a wrong input_schema: {error.message}") from None
        self.tools[name] = RegisteredTool(ToolSpec(name, description, schema), execute, self.activate)

    def register_agent_mode(self, key: str, description: str, agent: Agent | AgentDefinition) -> None:
        definition = agent.definition if isinstance(agent, Agent) else agent
        parse_definition({"label": "mode", "description": description, "instructions": ""})
        self.modes[check_key(key)] = AgentChoice(
            key, msgspec.structs.replace(definition, description=description), "plugin"
        )

    def serve_tools(self) -> ScriptTools | None:
        """Make the registered tools callable by the worker."""
        return self._tool_server.start_serving() if self.tools else None

    @cached_property
    def _tool_server(self) -> ToolServer:
        return ToolServer(self.checkout, self.tools, self.threads)

    @contextmanager
    def activate(self) -> Iterator[None]:
        """Make this the kit that the names of `devkit.agents` refer to."""
        with active_kit.set(self), active_threads.set(self.threads):
            yield


def _accepts_two_arguments(function: ToolFunction) -> bool:
    try:
        inspect.signature(function).bind(None, None)
    except TypeError:
        return False
    except ValueError:  # a function written in C may have no signature
        pass
    return True


active_kit: ContextVar[BaseKit | None] = ContextVar("active_kit", default=None)
