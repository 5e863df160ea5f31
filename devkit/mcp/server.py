"""Registers the tools of `devkit.api.tools`, adding what only MCP needs: a working directory, progress and images."""

import asyncio
import base64
import functools
import inspect
import itertools
import os
from collections.abc import Callable
from typing import Annotated, Any

import msgspec
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, ContentBlock, ImageContent, InputRequiredResult, TextContent, ToolAnnotations
from pydantic import Field, ValidationError

import devkit
from devkit.agents.definitions.manage import manage_custom_agents
from devkit.api import tools
from devkit.core.context import Caller
from devkit.core.errors import UsageError, find_closest_match

_INSTRUCTIONS = (
    "devkit runs this project's dev servers and a browser. Do not start servers yourself or guess ports. "
    "After a change, call shot to see the page and its errors; use browser to click through a flow, logs to find a "
    "cause, and prove to hand back evidence. Every failure says what to do next; `devkit X` there is the tool X."
)
_WorkingDirectory = Annotated[
    str | None, Field(description="A directory of the checkout, if not the one the server started in.")
]


class _StrictServer(MCPServer[None]):
    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[None, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        """Reject unknown `arguments`. The SDK would drop them, and a shot of the wrong page would pass."""
        parameters = next(
            (tool.input_schema["properties"] for tool in await self.list_tools() if tool.name == name), None
        )
        for argument in sorted(arguments.keys() - parameters) if parameters else ():
            closest = find_closest_match(argument, parameters or ())
            fix = f"call it again; the nearest is {closest!r}, of {', '.join(parameters or ())}"
            return _to_tool_result(
                tools.format_failure(UsageError("bad-usage", f"{name} has no argument {argument!r}", fix))
            )
        try:
            return await super().call_tool(name, arguments, context)
        except ToolError as error:
            if not isinstance(cause := error.__cause__, ValidationError):
                raise
            message = "; ".join(f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in cause.errors())
            return _to_tool_result(
                tools.format_failure(UsageError("bad-usage", message, f"correct that, and call {name} again"))
            )


def build_server() -> MCPServer[None]:
    server = _StrictServer("devkit", instructions=_INSTRUCTIONS, version=devkit.__version__, log_level="WARNING")
    for name, function in tools.TOOLS.items():
        _register_tool(server, function, function, read_only=name in tools.READ_ONLY_TOOLS)
    _register_tool(server, manage_custom_agents, _manage_agents, read_only=False)
    return server


def _manage_agents(**arguments: Any) -> tools.ToolOutput:
    result = manage_custom_agents(**arguments)
    return tools.ToolOutput(result.ok, msgspec.json.encode(result.json()).decode())


def _register_tool(
    server: _StrictServer, template: Callable[..., object], handler: Callable[..., tools.ToolOutput], read_only: bool
) -> None:
    async def call_tool(context: Context[None, Any], cwd: str | None = None, **arguments: Any) -> CallToolResult:
        loop, count = asyncio.get_running_loop(), itertools.count(1)

        def report_progress(line: str) -> None:
            asyncio.run_coroutine_threadsafe(context.report_progress(next(count), message=line), loop)

        try:
            caller = Caller(Caller.get_current(cwd).cwd, dict(os.environ), report_progress)
            return _to_tool_result(await tools.run_cancellable(caller, functools.partial(handler, **arguments)))
        except Exception as error:
            return _to_tool_result(tools.format_failure(error))

    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [item for item in inspect.signature(template, eval_str=True).parameters.values() if item.name != "cwd"]
    added_parameters = [
        inspect.Parameter("cwd", keyword, default=None, annotation=_WorkingDirectory),
        inspect.Parameter("context", keyword, annotation=Context),
    ]
    call_tool.__signature__ = inspect.Signature([*parameters, *added_parameters])  # type: ignore[attr-defined]
    server.add_tool(
        call_tool,
        template.__name__,
        description="\n".join(line.removeprefix("    ") for line in (template.__doc__ or "").strip().splitlines()),
        annotations=ToolAnnotations(read_only_hint=read_only),
        structured_output=False,
    )


def _to_tool_result(output: tools.ToolOutput) -> CallToolResult:
    content: list[ContentBlock] = [TextContent(type="text", text=output.text), *map(_to_image_content, output.images)]
    return CallToolResult(content=content, is_error=not output.ok)


def _to_image_content(image: tuple[bytes, str]) -> ImageContent:
    data, media_type = image
    return ImageContent(type="image", data=base64.b64encode(data).decode(), mime_type=media_type)
