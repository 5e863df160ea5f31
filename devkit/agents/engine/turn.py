"""One turn of one thread: from its unanswered messages to the assistant's answer."""

import asyncio
from contextlib import AsyncExitStack, suppress
from typing import Any

from pydantic_ai import Agent, ModelResponse, UsageLimits
from pydantic_ai.capabilities import AbstractCapability, NativeTool
from pydantic_ai.native_tools import WebSearchTool
from pydantic_ai.workspaces import LocalWorkspaceBackend
from pydantic_ai_harness import SlidingWindowCompaction

from devkit.agents.definitions.tool_rules import EXECUTOR_TOOLS
from devkit.agents.engine import models, prompt
from devkit.agents.engine.mcp import McpConnectionPool
from devkit.agents.engine.request_sanitizer import RequestSanitizer
from devkit.agents.engine.tools import BUILT_IN, custom
from devkit.agents.engine.toolset import HiddenToolFilter, TurnContext, TurnToolset
from devkit.agents.engine.transcript import Transcript
from devkit.agents.engine.turn_environment import SecretMasker, TurnEnvironmentCache
from devkit.agents.engine.turn_writer import StaleTokenError, TurnWriter
from devkit.agents.threads import sender_env
from devkit.agents.threads.client import WORKER_NAME, ThreadClient, resolve_model
from devkit.agents.threads.records import Entry, decode_spec
from devkit.core.errors import DevkitError, ProjectError

MAX_ATTEMPTS = 5

_AGENT: Agent[TurnContext, str | None] = Agent(
    name="devkit",
    deps_type=TurnContext,
    output_type=[str, None],
    retries={"tools": models.MAX_REQUESTS_PER_TURN, "output": 2},
    # The window is truncated only when the provider refuses a request as too long. The stored thread stays whole.
    capabilities=[SlidingWindowCompaction[TurnContext](keep_messages=20)],
)


async def run_turn(
    writer: TurnWriter, client: ThreadClient, environments: TurnEnvironmentCache, connections: McpConnectionPool
) -> None:
    """Any failure ends the turn with an error entry, except one of the database, which is raised."""
    transcript, row, model = Transcript(writer), writer.row, ""
    with suppress(StaleTokenError):
        try:
            spec, environment = decode_spec(row.plan), environments.get_environment(row.env)
            transcript.secrets = SecretMasker(environment)
            _check_attempts(row.attempts)
            sender_model = environment.env.get("DEVKIT_MODEL") if row.queue == client.database.checkout_id else None
            model = resolve_model(spec.agent, sender_model or spec.model)
            turn = TurnContext(row.id, row.parent, spec, model, environment, client, transcript)
            async with AsyncExitStack() as stack:
                text, response = await _run_agent_loop(turn, connections, stack)
            if response and response.finish_reason == "length":  # a pipeline must not accept a truncated answer
                await transcript.record_response(response)
                await transcript.end_turn(Entry.from_error(models.build_truncation_error(model, row.id)))
            else:
                await transcript.end_turn(Entry("assistant", text), response)
        except Exception as error:
            if isinstance(error, DevkitError) and error.code == "threads-unreachable":
                raise
            await transcript.end_turn(Entry.from_error(models.translate_turn_error(error, model, row.id)))


def _check_attempts(failed_attempts: int) -> None:
    """DBOS's own limit on recoveries would end the workflow without an entry in the thread."""
    if failed_attempts >= MAX_ATTEMPTS:
        raise ProjectError(
            "worker-crashed",
            f"the worker died {MAX_ATTEMPTS} times during this turn",
            f"look for the cause in `devkit logs --tag {WORKER_NAME}`",
        )


async def _run_agent_loop(
    turn: TurnContext, connections: McpConnectionPool, stack: AsyncExitStack
) -> tuple[str, ModelResponse | None]:
    history = await turn.transcript.load_history()
    limits, environment = turn.spec.limits, turn.environment
    model = models.get_model(turn.model, environment)
    tool_names = limits.list_built_in_tools(turn.model)
    capabilities: list[AbstractCapability[Any]] = [RequestSanitizer()]
    if "web_search" in tool_names and WebSearchTool in model.profile.get("supported_native_tools", ()):
        tool_names.remove("web_search")
        capabilities.append(NativeTool(WebSearchTool()))
    turn.tools = {name: BUILT_IN[name] for name in tool_names}
    problems = await custom.add_custom_tools(turn)
    statuses = await asyncio.gather(
        *(connections.add_server_tools(turn, server, stack) for server in limits.list_servers())
    )
    await turn.transcript.record_notes(problems + [status.note for status in statuses if not status.ok])
    if any(name in EXECUTOR_TOOLS for name in tool_names):
        env = {**environment.env, sender_env.THREAD_VARIABLE: turn.thread_id}
        turn.workspace = LocalWorkspaceBackend(environment.checkout.root, env=env)
    turn.hide_mcp_tools(history)
    if turn.hidden_tools:
        capabilities.insert(0, HiddenToolFilter())

    pending_response: ModelResponse | None = None
    async with _AGENT.iter(
        message_history=history,
        model=model,
        instructions=await prompt.build_system_prompt(turn, [status.note for status in statuses]),
        deps=turn,
        toolsets=[TurnToolset(turn)],
        capabilities=capabilities,
        workspace=turn.workspace,
        usage_limits=UsageLimits(request_limit=models.MAX_REQUESTS_PER_TURN),
    ) as run:
        has_response = False
        async for node in run:  # each node is seen before it runs
            if Agent.is_call_tools_node(node):
                has_response, pending_response = True, node.model_response
                if pending_response.tool_calls:
                    await turn.transcript.record_response(pending_response)
                    pending_response = None
            elif Agent.is_model_request_node(node) and has_response:
                if pending_response:
                    await turn.transcript.record_response(pending_response)
                    pending_response = None
                await turn.transcript.record_request(node.request)
    return (run.result and run.result.output) or "", pending_response
