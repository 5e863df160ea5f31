"""Starting, finding, reading and writing to other threads. The client passes this thread's limits down."""

import asyncio
import time

import msgspec
from pydantic_ai import ToolFailed

from devkit.agents import catalog
from devkit.agents.engine.toolset import ToolRunContext, TurnContext
from devkit.agents.threads.client import WaitTimeout
from devkit.agents.threads.records import AgentChoice, decode_spec

_TASK_INSTRUCTIONS = (
    "Another agent has handed you one task. Your last message is all that it will see, so put the result there."
)


async def _resolve_agent(turn: TurnContext, key: str | None) -> AgentChoice:
    if key is None:
        return turn.spec.agent
    return await asyncio.to_thread(catalog.find_agent, turn.environment.checkout, key, turn.client)


async def task(ctx: ToolRunContext, prompt: str, agent: str | None = None) -> str:
    """Hand a task to a subagent and wait for its answer. It sees only `prompt`, and has no more tools than you.

    `agent` is the key of a saved agent or mode; without it, a general one does the task.
    """
    turn = ctx.deps
    choice = await _resolve_agent(turn, agent)
    if agent is None:
        definition = msgspec.structs.replace(choice.definition, label="Task", instructions=_TASK_INSTRUCTIONS)
        choice = msgspec.structs.replace(choice, definition=definition)
    thread_id, seq = await asyncio.to_thread(turn.client.start_thread, choice, prompt, turn.thread_id)
    try:
        return (await turn.client.wait_for_answer(thread_id, seq)).text
    except WaitTimeout:
        await asyncio.to_thread(turn.client.cancel_thread, thread_id)
        raise ToolFailed(f"the subagent in thread {thread_id} took too long, and was cancelled") from None


async def create_thread(ctx: ToolRunContext, prompt: str, agent: str | None = None) -> str:
    """Start a thread that works in the background, with no more tools than you, and get its id at once.

    `agent` is the key of a saved agent or mode; without it, the thread has your instructions. To hear back, ask it in
    `prompt` to report with send_to_thread, then end your turn: its message wakes you.
    """
    turn = ctx.deps
    thread_id, _ = await asyncio.to_thread(
        turn.client.start_thread, await _resolve_agent(turn, agent), prompt, turn.thread_id
    )
    return f"started thread {thread_id}"


async def send_to_thread(ctx: ToolRunContext, thread_id: str, message: str) -> str:
    """Send a message to your parent thread, or to a thread that you started. An idle thread wakes."""
    turn = ctx.deps
    target = await asyncio.to_thread(turn.client.store.get_row, thread_id)
    if target.id != turn.parent_id and decode_spec(target.plan).starter != turn.thread_id:
        raise ToolFailed("refused: you may message only your parent and the threads that you started")
    await asyncio.to_thread(turn.client.send_message, target.id, message)
    return f"sent to thread {target.id}"


async def find_thread(ctx: ToolRunContext, query: str = "") -> str:
    """Find this project's threads that mention every word of `query`, the latest first."""
    store = ctx.deps.client.store
    origin = (await asyncio.to_thread(store.get_row, ctx.deps.thread_id)).origin
    lines = [
        f"{row.id} ({row.key}, {row.state}, {time.strftime('%Y-%m-%d %H:%M', time.localtime(row.updated))}) {row.title}"
        for row in await asyncio.to_thread(store.list_threads, 31, query, origin)
        if row.id != ctx.deps.thread_id
    ]
    return "\n".join(lines) or "no thread matches"


async def read_thread(ctx: ToolRunContext, thread_id: str) -> str:
    """Read a thread's state and its messages."""
    turn, store = ctx.deps, ctx.deps.client.store
    own, other = [await asyncio.to_thread(store.get_row, id) for id in (turn.thread_id, thread_id)]
    if other.origin != own.origin and other.id != turn.parent_id and other.parent != turn.thread_id:
        raise ToolFailed("refused: that thread belongs to another checkout")
    # A tool's output is for those who may call it, or `read_thread` would be a way to bypass the limits.
    entries = await asyncio.to_thread(store.list_entries, other.id)
    lines = [entry.format_text(1000) for entry in entries if entry.tool is None or entry.tool in turn.tools]
    return "\n".join([f"thread {other.id} ({other.key}) is {other.state}", *lines])
