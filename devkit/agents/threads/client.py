"""Creates threads, sends to them and waits for them, from any process. It starts the worker as needed."""

import asyncio
import socket
import sys
import threading
import time
import weakref
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar

import msgspec

from devkit.agents import environment, extra
from devkit.agents.definitions.schema import MODEL_PATTERN
from devkit.agents.definitions.tool_rules import BUILT_IN_TOOLS
from devkit.agents.threads.records import MAX_DEPTH, AgentChoice, Entry, ScriptTools, ThreadSpec, decode_spec
from devkit.agents.threads.sender_env import THREAD_VARIABLE, EnvPublisher, EnvReader
from devkit.core import paths
from devkit.core.errors import ProjectError, UsageError
from devkit.project import Checkout
lazy from devkit.agents.threads.database import URL_VARIABLE, Database, Row
lazy from devkit.agents.threads.store import ThreadStore, validate_message
lazy from devkit.services.internal_services import ensure_internal_service, open_window

WORKER_NAME = "devkit-agents"
DEFAULT_TIMEOUT_SECONDS = 1800.0
_Waiters = dict[asyncio.Future[Entry], tuple[str, int]]

# The thread id and tool name of the running tool call. The model's limits apply to what that call creates or sends.
current_tool_call: ContextVar[tuple[str, str] | None] = ContextVar("current_tool_call", default=None)


class ThreadClient:
    def __init__(self, checkout: Checkout, *, in_worker: bool = False) -> None:
        extra.require_agents_extra()
        self.checkout = checkout
        project = checkout if in_worker else environment.try_load_project(checkout)
        self.env = dict(checkout.context.env) if in_worker else environment.build_agent_env(project)
        self.database = Database(checkout, self.env)
        self.store = ThreadStore(self.database, project.mask)
        self.notify_socket_path = (
            f"{paths.get_socket_directory(checkout.context.env)}/agents-{self.database.checkout_id[:12]}"
        )
        self._in_worker = in_worker
        self._env_publisher = EnvPublisher(self.database.directory, checkout.context.env)
        self._worker_checked_at: float | None = None
        self._worker_lock = threading.Lock()
        self._pollers: dict[asyncio.AbstractEventLoop, tuple[_Waiters, asyncio.Task[None]]] = {}
        weakref.finalize(self, self.database.close)

    def create_thread(
        self,
        agent: AgentChoice,
        parent: str | None = None,
        show: bool = False,
        script_tools: ScriptTools | None = None,
        *,
        durable: bool = True,
    ) -> str:
        starter, tool_name = self._get_calling_thread()
        parent_row = starter if parent is None else self.store.get_row(parent)
        if starter:
            spec = _build_child_spec(starter, tool_name, agent, script_tools)
        else:
            spec = ThreadSpec(agent, resolve_model(agent, self.env.get("DEVKIT_MODEL")), hosted=script_tools)
        self.warm_up()
        thread_id = self.store.create_thread(spec, parent_row, starter, durable=durable)
        if show:
            # In the worker, the current context is that of the turn's sender, whose tmux server gets the window.
            checkout = Checkout.discover(self.checkout.root) if self._in_worker else self.checkout
            open_window(checkout, thread_id, [sys.executable, "-P", "-m", "devkit", "threads", "show", thread_id, "-f"])
        return thread_id

    def start_thread(
        self,
        agent: AgentChoice,
        text: str,
        parent: str | None = None,
        show: bool = False,
        script_tools: ScriptTools | None = None,
    ) -> tuple[str, int]:
        """Create a thread and send it `text`. If `text` is invalid, no thread is created."""
        validate_message(text)
        thread_id = self.create_thread(
            agent, parent, show, script_tools, durable=False
        )  # the message's flush covers it
        return thread_id, self.send_message(thread_id, text)

    def send_message(self, thread_id: str, text: str) -> int:
        """Return the message's sequence number."""
        sender, _ = self._get_calling_thread()
        self.warm_up()
        own_env_name = None if self._in_worker else self._env_publisher.name
        with self._publish_env():
            seq, queue_name = self.store.append_message(thread_id, text, sender.env if sender else own_env_name, sender)
        if queue_name:
            self.notify_worker(queue_name)
        return seq

    def cancel_thread(self, thread_id: str) -> list[str]:
        cancelled_ids = self.store.cancel_thread(thread_id)
        if cancelled_ids and not self.notify_worker():  # a running worker prunes them itself
            EnvReader(self.database.directory).prune_files(self.store.list_required_envs())
        return cancelled_ids

    async def wait_for_answer(
        self, thread_id: str, seq: int | None = None, timeout: float = DEFAULT_TIMEOUT_SECONDS
    ) -> Entry:
        """The final entry of the turn that answers message `seq`, by default the thread's latest."""
        seq = seq or max(1, (await asyncio.to_thread(self.store.get_row, thread_id)).mail)
        loop = asyncio.get_running_loop()
        if loop not in self._pollers:
            waiters: _Waiters = {}
            self._pollers[loop] = waiters, loop.create_task(self._poll_turn_results(waiters))
        waiters, future = self._pollers[loop][0], loop.create_future()
        waiters[future] = thread_id, seq
        try:
            final_entry: Entry = await asyncio.wait_for(future, timeout)
        except TimeoutError:
            raise WaitTimeout(
                "thread-timeout",
                f"thread {thread_id} did not answer within {timeout:g} s; it was not cancelled",
                f"devkit threads wait {thread_id}, or devkit threads cancel {thread_id}",
                {"thread_id": thread_id},
            ) from None
        finally:
            del waiters[future]
        if final_entry.kind != "assistant":
            raise final_entry.to_error(thread_id)
        return final_entry

    async def _poll_turn_results(self, waiters: _Waiters) -> None:
        """One query serves all `waiters`, so many threads cost little more than one."""
        started_at = checked_at = time.monotonic()
        try:
            while waiters:
                try:
                    final_entries = await asyncio.to_thread(self.store.get_final_entries, set(waiters.values()))
                    for future, message in waiters.items():
                        if message in final_entries and not future.done():
                            future.set_result(final_entries[message])
                    if time.monotonic() > checked_at + 1:
                        await asyncio.to_thread(self.ensure_worker, 10)
                        checked_at = time.monotonic()
                except Exception as error:
                    for future in waiters:
                        if not future.done():
                            future.set_exception(error)
                await asyncio.sleep(0.02 if time.monotonic() < started_at + 5 else 0.1)
        finally:
            del self._pollers[asyncio.get_running_loop()]

    def warm_up(self) -> None:
        """Start the worker and import DBOS, so that storing a message is fast."""
        self.ensure_worker()
        self.store.turn_queue.preload_dbos()

    def ensure_worker(self, max_check_age: float = 60) -> None:
        """Start or restart the worker. For `max_check_age` seconds after a full check, only its socket is checked."""
        if self._in_worker:
            return
        with self._worker_lock:
            checked_at = self._worker_checked_at
            if checked_at and time.monotonic() < checked_at + max_check_age and self.notify_worker():
                return
            settings = {URL_VARIABLE: self.env.get(URL_VARIABLE, "")}
            with self._publish_env():
                ensure_internal_service(
                    self.checkout, WORKER_NAME, "devkit.agents.engine", self.notify_worker, settings, role="worker"
                )
            self._worker_checked_at = time.monotonic()

    def notify_worker(self, queue_name: str = "") -> bool:
        """Make the worker poll `queue_name` now, and return whether the worker is listening."""
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notify_socket:
            try:
                notify_socket.sendto(queue_name.encode(), socket.MSG_DONTWAIT, self.notify_socket_path)
            except FileNotFoundError, ConnectionRefusedError:
                return False
            except OSError:  # the socket's buffer is full; the queue is also polled periodically
                pass
        return True

    def _publish_env(self) -> AbstractContextManager[None]:
        return nullcontext() if self._in_worker else self._env_publisher.publish_env()

    def _get_calling_thread(self) -> tuple[Row | None, str]:
        """The thread whose tool call or shell command runs this code, and the tool's name if known."""
        if tool_call := current_tool_call.get():
            thread_id, tool_name = tool_call
            return self.store.get_row(thread_id), tool_name
        try:
            shell_thread_id = self.checkout.context.env.get(THREAD_VARIABLE)
            return (self.store.get_row(shell_thread_id) if shell_thread_id else None), ""
        except UsageError:  # the shell of an agent in another checkout
            return None, ""


class WaitTimeout(ProjectError, TimeoutError):
    def __init__(self, *args: object) -> None:
        ProjectError.__init__(self, *args)  # type: ignore[arg-type]


def resolve_model(agent: AgentChoice, default: str | None) -> str:
    model = agent.definition.model or (default or "").strip()
    if not MODEL_PATTERN.fullmatch(model):
        raise UsageError(
            "no-model",
            f"DEVKIT_MODEL is {model[:80]!r}, not provider/model" if model else f"{agent.key} names no model",
            "set DEVKIT_MODEL or the agent's `model` to openai/NAME, anthropic/NAME or openai-chat/NAME",
        )
    return model


def _build_child_spec(
    starter_row: Row, tool_name: str, agent: AgentChoice, script_tools: ScriptTools | None
) -> ThreadSpec:
    """The spec of a thread that the model of `starter_row` creates through the tool `tool_name`."""
    starter = decode_spec(starter_row.plan)
    if starter.depth >= MAX_DEPTH:
        raise ProjectError(
            "thread-limit", f"the limit is reached: subagents nest {MAX_DEPTH} deep at most", "do this step yourself"
        )
    # A policy that lists a plugin's tool by name grants all that the tool does, including its subagent.
    inherited = tuple(
        policy
        for policy in (*starter.above, starter.agent.definition.tool_policy)
        if tool_name in BUILT_IN_TOOLS or not (isinstance(policy.tools, tuple) and tool_name in policy.tools)
    )
    if agent.folder != starter.agent.folder and not all(policy.allows_tool("shell_command") for policy in inherited):
        agent = msgspec.structs.replace(agent, folder=None)  # its own tools are code that the starter cannot run
    model = starter.agent.definition.model or starter.model
    return ThreadSpec(agent, model, inherited, starter.depth + 1, script_tools or starter.hosted, starter_row.id)
