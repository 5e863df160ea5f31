"""Every tool call passes through here: it is recorded, its result is masked and bounded, and no failure ends the turn.

A turn's toolset holds only what its limits allow, so there is nothing else for a model or its code to call.
"""

import asyncio
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic_ai import BinaryContent, ModelMessage, ModelRetry, RunContext, Tool, ToolFailed, ToolReturnPart
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ToolAvailabilityDeltaPart
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool
from pydantic_ai.workspaces import WorkspaceBackend

from devkit.agents.engine.transcript import Transcript
from devkit.agents.engine.turn_environment import TurnEnvironment
from devkit.agents.plugins.tools import format_tool_result
from devkit.agents.threads.client import ThreadClient, current_tool_call
from devkit.agents.threads.records import ThreadSpec
from devkit.core.errors import DevkitError
from devkit.core.masking.masker import MASK

MAX_RESULT_LENGTH = 100_000
CALL_TIMEOUT_SECONDS = 3600


@dataclass
class TurnContext:
    """The state of the turn that calls a tool."""

    thread_id: str
    parent_id: str | None
    spec: ThreadSpec
    model: str
    environment: TurnEnvironment
    client: ThreadClient
    transcript: Transcript
    tools: dict[str, Tool[TurnContext]] = field(default_factory=dict)
    hidden_tools: set[str] = field(default_factory=set)  # MCP tools that `tool_search` has not returned yet
    workspace: WorkspaceBackend | None = None
    masked_results: list[str] = field(default_factory=list)  # those returned to code, which the history lacks

    def hide_mcp_tools(self, history: Sequence[ModelMessage]) -> None:
        """An agent that cannot search is shown all MCP tools."""
        if "tool_search" in self.tools:
            discovered = {*_list_discovered_tools(part) for message in history for part in message.parts}
            self.hidden_tools = {name for name in self.tools if name.startswith("mcp__")} - discovered


def _list_discovered_tools(part: object) -> list[str]:
    """The tools that `part` revealed to the model. If one were hidden again, pydantic-ai would treat it as removed."""
    match part:
        case ToolReturnPart(tool_name="tool_search"):
            return [line.partition(":")[0] for line in str(part.content).splitlines()]
        case ToolReturnPart():
            return [part.tool_name]
        case ToolAvailabilityDeltaPart():
            return part.tools_added
    return []


ToolRunContext = RunContext[TurnContext]


@dataclass
class HiddenToolFilter(AbstractCapability[TurnContext]):
    async def before_model_request(
        self, ctx: ToolRunContext, request_context: ModelRequestContext
    ) -> ModelRequestContext:
        parameters = request_context.model_request_parameters
        visible = [tool for tool in parameters.function_tools if tool.name not in ctx.deps.hidden_tools]
        request_context.model_request_parameters = dataclasses.replace(parameters, function_tools=visible)
        return request_context


@dataclass
class TurnToolset(AbstractToolset[TurnContext]):
    turn: TurnContext
    in_code: bool = False

    @property
    def id(self) -> str:
        return "devkit"

    async def get_tools(self, ctx: ToolRunContext) -> dict[str, ToolsetTool[TurnContext]]:
        tools = {}
        for name, tool in self.turn.tools.items():
            definition = tool.tool_def
            if self.in_code:
                if name == "code_exec":
                    continue
                definition = dataclasses.replace(definition, return_schema={"type": "string"}, sequential=False)
            tools[name] = ToolsetTool(
                toolset=self, tool_def=definition, max_retries=1000, args_validator=tool.function_schema.validator
            )
        return tools

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: ToolRunContext, tool: ToolsetTool[TurnContext]
    ) -> Any:
        turn, call = self.turn, ctx.tool_call_id or ""
        turn.hidden_tools.discard(name)
        await turn.transcript.record_tool_call(name, call, tool_args)
        token = current_tool_call.set((turn.thread_id, name))
        try:
            with turn.environment.checkout.context.activate():
                async with asyncio.timeout(CALL_TIMEOUT_SECONDS):
                    output = ToolOutput.from_result(await turn.tools[name].function_schema.call(tool_args, ctx))
        except Exception as error:
            output = ToolOutput(describe_error(error), [], False)
        finally:
            current_tool_call.reset(token)
        text = _truncate_result(turn.transcript.secrets.mask(output.text.encode(errors="replace").decode()))
        if self.in_code and MASK in text:
            turn.masked_results.append(text)
        text = text or ("(no text)" if output.files else "(nothing)")
        await turn.transcript.record_tool_result(name, call, text, output.ok, output.files)
        if output.files and not self.in_code:  # even a failure's, though then only its text can say that it failed
            return [text, *output.files]
        if not output.ok:
            raise ToolFailed(text)
        return text


@dataclass
class ToolOutput:
    text: str
    files: list[BinaryContent]
    ok: bool

    @staticmethod
    def from_result(result: object) -> ToolOutput:
        if isinstance(result, ToolOutput):
            return result
        has_files = isinstance(result, list) and any(isinstance(item, BinaryContent) for item in result)
        items = result if isinstance(result, list) and has_files else [result]
        text = "\n".join(format_tool_result(item) for item in items if not isinstance(item, BinaryContent))
        return ToolOutput(text, [item for item in items if isinstance(item, BinaryContent)], True)


def describe_error(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ModelRetry | ToolFailed):
        return error.message
    if isinstance(error, DevkitError):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _truncate_result(text: str) -> str:
    if len(text) <= MAX_RESULT_LENGTH:
        return text
    half = MAX_RESULT_LENGTH // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters left out]\n{text[-half:]}"
