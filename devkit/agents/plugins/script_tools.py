"""Lets the worker call tools that a script registered, over a private socket: their functions exist only there."""

import asyncio
import atexit
import contextlib
import socket
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from devkit.agents.plugins.tools import RegisteredTool, format_tool_result
from devkit.agents.threads.handle import Thread, Threads
from devkit.agents.threads.records import ScriptTools
from devkit.core import paths, storage
from devkit.core.errors import ProjectError
from devkit.project import Checkout


class _ToolRequest(msgspec.Struct):
    thread: str
    tool: str
    input: dict[str, Any]


class ToolServer:
    """Runs in the script. `tools` is the kit's own mapping, so it includes tools that are registered later."""

    def __init__(self, checkout: Checkout, tools: Mapping[str, RegisteredTool], threads: Threads) -> None:
        directory = storage.make_private_directory(Path(paths.get_socket_directory(checkout.context.env)))
        self._socket_path = directory / f"tools-{uuid.uuid4().hex[:12]}"
        self._tools = tools
        self._threads = threads
        self._task: asyncio.Task[None] | None = None
        atexit.register(self._socket_path.unlink, missing_ok=True)

    def start_serving(self) -> ScriptTools:
        """Serve on the running event loop until it ends, unless the server is running already."""
        if self._task is None or self._task.done():
            self._socket_path.unlink(missing_ok=True)
            listener = socket.create_server(str(self._socket_path), family=socket.AF_UNIX, backlog=1024)
            self._task = asyncio.create_task(self._accept_connections(listener))
        return ScriptTools(str(self._socket_path), tuple(tool.spec for tool in self._tools.values()))

    async def _accept_connections(self, listener: socket.socket) -> None:
        with contextlib.closing(await asyncio.start_unix_server(self._handle_request, sock=listener, backlog=1024)):
            await asyncio.Future()

    async def _handle_request(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer):
            try:
                request = msgspec.json.decode(await reader.read(), type=_ToolRequest)
                thread = Thread(self._threads.client, request.thread)
                reply = True, format_tool_result(await self._tools[request.tool].call_function(request.input, thread))
            except Exception as error:
                reply = False, f"{type(error).__name__}: {error}"
            writer.write(msgspec.json.encode(reply))


async def call_script_tool(
    script_tools: ScriptTools, thread_id: str, tool_name: str, input: dict[str, Any]
) -> tuple[bool, str]:
    """Runs in the worker. Returns whether the call succeeded, and its result or error."""
    try:
        reader, writer = await asyncio.open_unix_connection(script_tools.socket)
        with contextlib.closing(writer):
            writer.write(msgspec.json.encode(_ToolRequest(thread_id, tool_name, input)))
            writer.write_eof()
            return msgspec.json.decode(await reader.read(), type=tuple[bool, str])
    except OSError, msgspec.DecodeError:
        raise ProjectError(
            "tool-gone",
            f"the script that provides {tool_name} has ended",
            "a tool that must outlive its script belongs in .amp/plugins/",
        ) from None
