"""Connections to MCP servers. Threads share one, and it closes when none has used it for a while."""

import asyncio
import sys
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from typing import Any

import msgspec
from pydantic_ai import Tool, ToolFailed
lazy from fastmcp.client import transports
lazy from pydantic_ai.mcp import MCPToolset

from devkit.agents.definitions import mcp_config, oauth
from devkit.agents.definitions.tool_rules import get_mcp_prefix, sanitize_tool_name
from devkit.agents.engine.toolset import TurnContext, describe_error
from devkit.agents.engine.turn_environment import TurnEnvironment, list_server_secrets
from devkit.agents.threads.client import WORKER_NAME
from devkit.core.errors import UsageError

CONNECT_TIMEOUT_SECONDS = 30
CALL_TIMEOUT_SECONDS = 300
IDLE_TIMEOUT_SECONDS = 300


@dataclass
class ConnectionStatus:
    ok: bool
    note: str


class _Connection:
    """A task of its own holds the session, which must be closed by the task that opened it."""

    def __init__(self, toolset: MCPToolset[Any]) -> None:
        self.toolset = toolset
        self.user_count = 0
        self.opened = asyncio.Event()
        self.error: Exception | None = None
        self.idle_timer: asyncio.TimerHandle | None = None
        self.task = asyncio.create_task(self._hold_session())

    async def _hold_session(self) -> None:
        try:
            async with self.toolset:
                self.opened.set()
                await asyncio.Future()
        except Exception as error:
            self.error = error
        finally:
            self.opened.set()

    @property
    def is_closed(self) -> bool:
        return self.task.done() or bool(self.task.cancelling())

    async def list_tools(self) -> list[Any]:
        """Called in each turn, which also checks that the server is alive."""
        try:
            async with asyncio.timeout(CONNECT_TIMEOUT_SECONDS):
                await self.opened.wait()
                if self.is_closed:
                    raise self.error or ConnectionError("the connection was closed")
                return await self.toolset.list_tools()
        except Exception:
            self.task.cancel()
            raise

    def acquire(self, stack: AsyncExitStack) -> None:
        self.user_count += 1
        if self.idle_timer:
            self.idle_timer.cancel()
        stack.callback(self._release_connection)

    def _release_connection(self) -> None:
        self.user_count -= 1
        if not self.user_count:
            self.idle_timer = asyncio.get_running_loop().call_later(IDLE_TIMEOUT_SECONDS, self.task.cancel)


class McpConnectionPool:
    def __init__(self) -> None:
        self._connections: dict[bytes, _Connection] = {}

    async def add_server_tools(self, turn: TurnContext, server_id: str, stack: AsyncExitStack) -> ConnectionStatus:
        """Add the tools of `server_id` that `turn` may use to it. A connection failure is returned, not raised."""
        server = None
        try:
            if (server := mcp_config.load_mcp_servers(turn.environment.checkout).get(server_id)) is None:
                raise UsageError("bad-mcp-config", "it is not configured here", "add it to .mcp.json")
            if mcp_config.needs_approval(turn.environment.checkout, server, turn.environment.env):
                return ConnectionStatus(
                    False,
                    f"The MCP server {server_id} is not connected, so its tools are missing: its entry in .mcp.json "
                    f"sends it the user's variables. The user can allow that with `devkit agents connect {server_id}`",
                )
            server = server.expand_variables(turn.environment.env)
            turn.transcript.secrets.values += list_server_secrets(
                server
            )  # the config may be newer than the environment
            connection, mcp_tools = await self._connect_server(server, turn.environment, stack)
        except Exception as error:
            reason = (
                f"no answer in {CONNECT_TIMEOUT_SECONDS} s"
                if isinstance(error, TimeoutError)
                else describe_error(error)
            )
            reason = " ".join(turn.transcript.secrets.mask(reason).split())[:500]
            if server and server.command:
                reason += f"; what it printed is in `devkit logs --tag {WORKER_NAME}`"
            return ConnectionStatus(
                False, f"The MCP server {server_id} could not be reached, so its tools are missing: {reason}"
            )
        tool_count = 0
        for mcp_tool in mcp_tools:
            if turn.spec.limits.allows_tool(name := get_mcp_prefix(server_id) + mcp_tool.name, server_id):
                tool = _create_tool(connection, server_id, sanitize_tool_name(name), mcp_tool)
                turn.tools[tool.name] = tool
                tool_count += 1
        return ConnectionStatus(
            True,
            f"The MCP server {server_id} is connected, with {tool_count} tools named {get_mcp_prefix(server_id)}TOOL.",
        )

    async def _connect_server(
        self, server: mcp_config.McpServer, environment: TurnEnvironment, stack: AsyncExitStack
    ) -> tuple[_Connection, list[Any]]:
        key = msgspec.json.encode(server)
        if (connection := self._connections.get(key)) and not connection.is_closed and connection.opened.is_set():
            with suppress(Exception):  # it may have died since the last turn
                connection.acquire(stack)
                return connection, await connection.list_tools()
        if (connection := self._connections.get(key)) is None or connection.is_closed:
            connection = self._connections[key] = _Connection(_create_toolset(server, environment))
        connection.acquire(stack)
        return connection, await connection.list_tools()

    async def close(self) -> None:
        for connection in self._connections.values():
            connection.task.cancel()
        await asyncio.gather(*(connection.task for connection in self._connections.values()), return_exceptions=True)


def _create_toolset(server: mcp_config.McpServer, environment: TurnEnvironment) -> MCPToolset[Any]:
    transport: transports.ClientTransport
    if server.url:
        transport_type = transports.SSETransport if server.type == "sse" else transports.StreamableHttpTransport
        transport = transport_type(
            server.url, headers=server.headers, auth=oauth.create_auth(environment.checkout, server)
        )
    elif server.command:
        env, root = {**environment.env, **server.env}, str(environment.checkout.root)
        transport = transports.StdioTransport(server.command, list(server.args), env, root, False, sys.stderr)
    else:
        raise UsageError("bad-mcp-config", "it has neither a command nor a url", "give it one")
    return MCPToolset(
        transport,
        id=server.id,
        tool_error_behavior="failed",
        cache_tools=False,
        init_timeout=CONNECT_TIMEOUT_SECONDS,
        read_timeout=CALL_TIMEOUT_SECONDS,
    )


def _create_tool(connection: _Connection, server: str, name: str, mcp_tool: Any) -> Tool[TurnContext]:
    async def call_tool(**arguments: Any) -> Any:
        try:
            if connection.is_closed:
                raise ConnectionError("the connection was closed")
            return await connection.toolset.direct_call_tool(mcp_tool.name, arguments)
        except ToolFailed:
            raise
        except Exception as error:
            raise ToolFailed(f"the MCP server {server} failed: {describe_error(error)}") from None

    return Tool.from_schema(call_tool, name, mcp_tool.description or "", mcp_tool.input_schema)
