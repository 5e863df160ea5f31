"""Implements `devkit agents run` and the `devkit threads` commands."""

import asyncio
import sys
import time
from contextlib import redirect_stdout

import msgspec

from devkit.agents.terminal import format_color_swatch, strip_control_characters
from devkit.agents.threads.client import ThreadClient
from devkit.agents.threads.records import ACTIVE_STATES, Entry, ThreadSummary
from devkit.core.errors import UsageError
from devkit.core.result import Result
from devkit.project import Checkout
lazy from devkit.agents import catalog

_MAX_TOOL_TEXT_LENGTH = 2000


class AnswerResult(Result):
    thread_id: str
    answer: str = msgspec.field(name="text")

    def text(self) -> str:
        return strip_control_characters(self.answer) if sys.stdout.isatty() else self.answer


class SendResult(Result):
    thread_id: str

    def text(self) -> str:
        return f"sent; for the answer run `devkit threads wait {self.thread_id}`"


class StartResult(Result):
    thread_id: str

    def text(self) -> str:
        return self.thread_id


class CancelResult(Result):
    thread_id: str
    cancelled: list[str]

    def text(self) -> str:
        return f"cancelled {', '.join(self.cancelled)}" if self.cancelled else f"{self.thread_id} was not running"


class WorkerResult(Result):
    database: str

    def text(self) -> str:
        return f"the worker is running, on {self.database}"


class ThreadList(Result):
    threads: list[ThreadSummary]
    more: bool

    def text(self) -> str:
        lines = [format_thread_heading(summary) for summary in self.threads]
        if self.more:
            lines.append("there are more; raise --limit")
        return "\n".join(lines) or "no threads; start one with `devkit agents run KEY PROMPT`"


class ThreadView(Result):
    thread: ThreadSummary
    messages: list[Entry]

    def text(self) -> str:
        return "\n".join([format_thread_heading(self.thread), *map(format_entry, self.messages)])


def format_thread_heading(row: ThreadSummary) -> str:
    updated = time.strftime("%b %d %H:%M", time.localtime(row.updated))
    parent = f" (under {row.parent})" if row.parent else ""
    return f"{format_color_swatch(row.color)}{row.id}  {row.state:9}  {updated}  {row.key}{parent}: {row.title}"


def format_entry(entry: Entry) -> str:
    return strip_control_characters(entry.format_text(_MAX_TOOL_TEXT_LENGTH))


def run_agent(key: str, prompt: str, timeout: float, *, wait: bool = True, show: bool = False) -> Result:
    client = ThreadClient(checkout := Checkout.discover())
    with redirect_stdout(sys.stderr):  # what a plugin prints is no part of the answer
        agent = catalog.find_agent(checkout, key, client)
    if not prompt.strip():
        raise UsageError("bad-message", "there is no prompt", f"devkit agents run {key} 'PROMPT', or pipe one in")
    thread_id, seq = client.start_thread(agent, prompt, show=show)
    if not wait:
        checkout.context.report_progress(SendResult(thread_id).text())
        return StartResult(thread_id)
    try:
        return _wait_for_answer(client, thread_id, seq, timeout)
    except KeyboardInterrupt:
        client.cancel_thread(thread_id)
        raise


def send_message(thread_id: str, message: str, timeout: float, *, wait: bool) -> Result:
    client = ThreadClient(Checkout.discover())
    client.store.get_row(thread_id)
    seq = client.send_message(thread_id, message)
    return _wait_for_answer(client, thread_id, seq, timeout) if wait else SendResult(thread_id)


def wait_for_thread(thread_id: str, timeout: float) -> AnswerResult:
    client = ThreadClient(Checkout.discover())
    return _wait_for_answer(client, thread_id, client.store.get_row(thread_id).mail, timeout)


def _wait_for_answer(client: ThreadClient, thread_id: str, seq: int, timeout: float) -> AnswerResult:
    try:
        return AnswerResult(thread_id, asyncio.run(client.wait_for_answer(thread_id, seq, timeout)).text)
    finally:
        for note in dict.fromkeys(
            entry.text for entry in client.store.list_entries(thread_id, seq) if entry.kind == "note"
        ):
            client.checkout.context.report_progress(f"note: {strip_control_characters(note)}")


def ensure_worker() -> WorkerResult:
    client = ThreadClient(Checkout.discover())
    client.ensure_worker()
    return WorkerResult("PostgreSQL" if client.database.is_shared else "SQLite")


def cancel_thread(thread_id: str) -> CancelResult:
    return CancelResult(thread_id, ThreadClient(Checkout.discover()).cancel_thread(thread_id))


def list_threads(query: str, limit: int) -> ThreadList:
    client = ThreadClient(Checkout.discover())
    rows = _warn_if_worker_stopped(client, client.store.list_threads(limit + 1, query))
    return ThreadList(rows[:limit], len(rows) > limit)


def show_thread(thread_id: str) -> ThreadView:
    client = ThreadClient(Checkout.discover())
    return ThreadView(
        _warn_if_worker_stopped(client, [client.store.get_thread(thread_id)])[0], client.store.list_entries(thread_id)
    )


def _warn_if_worker_stopped(client: ThreadClient, rows: list[ThreadSummary]) -> list[ThreadSummary]:
    """Reading starts no worker, so warn if any of `rows` is active without one."""
    if not client.database.is_shared and any(row.state in ACTIVE_STATES for row in rows) and not client.notify_worker():
        client.checkout.context.report_progress(
            "note: the worker is not running; `devkit agents worker` resumes its threads"
        )
    return rows


def follow_thread(thread_id: str, *, as_json: bool) -> int:
    """Runs until interrupted, because a message can wake an idle thread."""
    store, after = ThreadClient(Checkout.discover()).store, 0
    row = store.get_thread(thread_id)
    print(msgspec.json.encode(row).decode() if as_json else format_thread_heading(row), flush=True)
    while True:
        for entry in store.list_entries(thread_id, after):
            print(msgspec.json.encode(entry).decode() if as_json else format_entry(entry), flush=True)
            after = entry.seq
        time.sleep(0.1 if store.get_thread(thread_id).state in ACTIVE_STATES else 0.5)
