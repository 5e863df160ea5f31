"""Groups a thread's entries for display: each tool call with its result."""

import json
from collections.abc import Sequence
from typing import Any

import msgspec

from devkit.agents.threads.records import ACTIVE_STATES, Entry, ThreadSummary
lazy from devkit.agents.threads.store import ThreadStore

INITIAL_ENTRY_COUNT = 400  # a link loads earlier ones
MAX_ENTRY_LENGTH = 20_000  # in characters; a link opens the full text


class TranscriptBlock(msgspec.Struct):
    entry: Entry
    result: Entry | None = None
    running: bool = False

    @property
    def arguments(self) -> dict[str, str]:
        """The tool call's arguments. Strings keep their line breaks and are not JSON-encoded."""
        if not (parsed := _parse_json_object(self.entry.text)):
            return {} if self.entry.kind != "tool_call" or self.entry.text.strip() == "{}" else {"": self.entry.text}
        return {
            name: value if isinstance(value, str) else _format_json(value) for name, value in list(parsed.items())[:50]
        }

    @property
    def summary(self) -> str:
        scalar_values = [value for value in self.arguments.values() if not value.startswith(("{\n", "[\n"))]
        return " ".join(" ".join(value[:200] for value in scalar_values).split())[:200]

    @property
    def output(self) -> str:
        text = self.result.text if self.result else ""
        return _format_json(parsed) if len(text) < MAX_ENTRY_LENGTH and (parsed := _parse_json_object(text)) else text


class TranscriptWindow(msgspec.Struct):
    """`cursor` is the `after` for the next poll. It precedes any running call, so that block is sent again."""

    thread: ThreadSummary
    blocks: list[TranscriptBlock]
    after: int
    cursor: int

    def find_last_saved_agent(self) -> tuple[str, str] | None:
        """Return the key and scope of the agent that the model saved last."""
        for block in reversed(self.blocks):
            if block.entry.tool == "manage_custom_agents" and block.result and block.result.ok:
                if (result := _parse_json_object(block.result.text)).get("action") in ("created", "replaced"):
                    return result["key"], result["scope"]
        return None


def load_window(store: ThreadStore, thread_id: str, after: int | None) -> TranscriptWindow:
    thread = store.get_thread(thread_id)
    after = max(thread.seq - INITIAL_ENTRY_COUNT, 0) if after is None else after
    # Stop at `thread.seq`, so that `thread.state` is the state after the last entry.
    entries = (
        [entry for entry in store.list_entries(thread_id, after) if entry.seq <= thread.seq]
        if after < thread.seq
        else []
    )
    blocks = pair_tool_calls(entries, thread.state in ACTIVE_STATES)
    return TranscriptWindow(
        thread, blocks, after, next((block.entry.seq - 1 for block in blocks if block.running), thread.seq)
    )


def pair_tool_calls(entries: Sequence[Entry], is_active: bool) -> list[TranscriptBlock]:
    blocks: list[TranscriptBlock] = []
    pending_calls: dict[str | None, TranscriptBlock] = {}
    for entry in entries:
        if entry.kind == "tool_result" and entry.call in pending_calls:
            pending_calls.pop(entry.call).result = entry
            continue
        blocks.append(TranscriptBlock(entry, entry if entry.kind == "tool_result" else None))
        if entry.kind == "tool_call":
            pending_calls[entry.call] = blocks[-1]
        elif entry.kind in ("cancelled", "error"):
            pending_calls.clear()
    for block in pending_calls.values():
        block.running = is_active
    return blocks


def _parse_json_object(text: str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except msgspec.DecodeError, RecursionError:
        return {}


def _format_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)
