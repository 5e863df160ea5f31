"""The public objects through which plugins and scripts use a thread."""

import asyncio
from contextvars import ContextVar
from functools import cache, cached_property

import msgspec

from devkit.agents.threads.client import DEFAULT_TIMEOUT_SECONDS, ThreadClient
from devkit.agents.threads.records import Entry, ThreadState
from devkit.core.context import Caller
from devkit.project import Checkout


class Response(msgspec.Struct, frozen=True):
    text: str
    thread_id: str


class Thread:
    def __init__(self, client: ThreadClient, id: str) -> None:
        self.id = id
        self._client = client
        self._last_sent_seq: int | None = None
        self._send_lock = asyncio.Lock()

    async def append_user_message(self, text: str) -> None:
        """Returns once the message is stored, before any inference."""
        async with self._send_lock:  # concurrent calls are stored in call order
            self._last_sent_seq = await asyncio.to_thread(self._client.send_message, self.id, text)

    async def wait_for_response(self, timeout: float = DEFAULT_TIMEOUT_SECONDS) -> Response:
        """The answer to the last message sent through this object, else to the thread's latest message."""
        seq = self._last_sent_seq
        answer = await self._client.wait_for_answer(self.id, seq, timeout)
        if seq == self._last_sent_seq:
            self._last_sent_seq = None
        return Response(answer.text, self.id)

    async def messages(self) -> list[Entry]:
        return await asyncio.to_thread(self._client.store.list_entries, self.id)

    async def state(self) -> ThreadState:
        return (await asyncio.to_thread(self._client.store.get_thread, self.id)).state

    async def cancel(self) -> None:
        await asyncio.to_thread(self._client.cancel_thread, self.id)


class Threads:
    """`kit.threads`: the threads of `checkout`."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout

    @cached_property
    def client(self) -> ThreadClient:
        return ThreadClient(self._checkout)

    def get(self, id: str) -> Thread:
        """An existing thread, whichever process created it."""
        self.client.store.get_row(id)
        self.client.store.turn_queue.preload_dbos()
        return Thread(self.client, id)


active_threads: ContextVar[Threads | None] = ContextVar("active_threads", default=None)


def get_current_threads() -> Threads:
    """The `Threads` of the plugin that is loading or running, else those of the working directory."""
    return active_threads.get() or _get_script_threads(Caller.get_current().cwd)


@cache
def _get_script_threads(cwd: str) -> Threads:
    return Threads(Checkout.discover(cwd))
