"""Keeps a turn's two records consistent: the transcript that people read, and the history that the model is sent.

A tool call is stored before it runs, and its result afterwards. So a call without a result was interrupted: the next
execution tells the model so, and never runs it again.
"""

import uuid
from collections.abc import Sequence

import msgspec
from pydantic_ai import messages as m

from devkit.agents.engine.turn_environment import SecretMasker
from devkit.agents.engine.turn_writer import TurnWriter
from devkit.agents.threads.records import Entry

INTERRUPTED_CALL_NOTICE = (
    "This call was cut off, because the turn was cancelled or its worker stopped. It may have done some, all or none "
    "of its work, and it was not run again. Check the state before you repeat it."
)
CANCELLED_NOTICE = "[devkit] The user cancelled the work above. Do not go on with it unless asked."
DISPLAYED_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


class Transcript:
    def __init__(self, writer: TurnWriter) -> None:
        self.secrets = SecretMasker()
        self._writer = writer
        self._recorded_call_ids: set[str] = set()
        self._answered_call_ids: set[str] = set()

    async def load_history(self) -> list[m.ModelMessage]:
        """The stored history, then the outcomes of its unanswered tool calls, then the new messages in order."""
        writer = self._writer
        history = [message for data in writer.history for message in m.ModelMessagesTypeAdapter.validate_json(data)]
        parts: list[m.ModelRequestPart] = []
        interrupted = []
        if history and isinstance(response := history[-1], m.ModelResponse):
            last_entries = {
                entry.call: entry for entry in writer.new_entries if entry.kind in ("tool_call", "tool_result")
            }
            for call in response.tool_calls:
                result = last_entries.get(call.tool_call_id)
                if result is None or result.kind == "tool_call":
                    result = _build_result_entry(call.tool_name, call.tool_call_id, INTERRUPTED_CALL_NOTICE, False)
                    interrupted.append(result)
                parts.append(
                    m.ToolReturnPart(
                        call.tool_name, result.text, call.tool_call_id, outcome="success" if result.ok else "failed"
                    )
                )
        for entry in writer.new_entries:
            if entry.kind == "user":
                parts.append(m.UserPromptPart(_format_user_prompt(entry)))
            elif entry.kind == "cancelled":
                parts.append(m.UserPromptPart(CANCELLED_NOTICE))
        if parts:
            history.append(request := m.ModelRequest(parts))
            await self._write_entries(interrupted, request)
        return history

    async def record_response(self, response: m.ModelResponse) -> None:
        entries = []
        for part in response.parts:
            if isinstance(part, m.TextPart) and part.content.strip():
                entries.append(Entry("assistant", part.content))
            elif isinstance(part, m.BaseToolCallPart):
                entries.append(Entry("tool_call", part.args_as_json_str(), tool=part.tool_name, call=part.tool_call_id))
        self._recorded_call_ids, self._answered_call_ids = {call.tool_call_id for call in response.tool_calls}, set()
        await self._write_entries(entries, response)

    async def record_request(self, request: m.ModelRequest) -> None:
        """Calls that the engine rejected never reached a tool, so their results are first seen here."""
        entries = [
            _build_result_entry(part.tool_name, part.tool_call_id, _get_part_text(part), False)
            for part in request.parts
            if isinstance(part, m.ToolReturnPart | m.RetryPromptPart)
            and part.tool_name
            and part.tool_call_id not in self._answered_call_ids
        ]
        await self._write_entries(entries, request)

    async def record_tool_call(self, tool: str, call_id: str, arguments: object) -> None:
        if call_id not in self._recorded_call_ids:  # made by `code_exec`, not by a response
            text = msgspec.json.encode(arguments, enc_hook=str).decode()
            await self._write_entries([Entry("tool_call", text, tool=tool, call=call_id)])

    async def record_tool_result(
        self, tool: str, call_id: str, text: str, ok: bool, files: Sequence[m.BinaryContent] = ()
    ) -> None:
        self._answered_call_ids.add(call_id)
        entry = _build_result_entry(tool, call_id, text, ok)
        image_rows: list[dict[str, object]] = [
            {"id": uuid.uuid4().hex, "media_type": file.media_type, "data": file.data}
            for file in files
            if file.media_type in DISPLAYED_IMAGE_TYPES
        ]
        entry.images = [str(row["id"]) for row in image_rows]
        await self._write_entries([entry], image_rows=image_rows)

    async def record_notes(self, texts: Sequence[str]) -> None:
        if texts:
            await self._write_entries([Entry("note", text) for text in texts])

    async def end_turn(self, entry: Entry, response: m.ModelResponse | None = None) -> None:
        """Store `entry` as the turn's final entry, after the provider's own tool calls in `response`."""
        parts = response.parts if response else ()
        searches = [
            Entry("tool_call", part.args_as_json_str(), tool=part.tool_name, call=part.tool_call_id)
            for part in parts
            if isinstance(part, m.NativeToolCallPart)
        ]
        await self._write_entries([*searches, entry], response, is_final=True)

    async def _write_entries(
        self,
        entries: Sequence[Entry],
        message: m.ModelMessage | None = None,
        image_rows: Sequence[dict[str, object]] = (),
        is_final: bool = False,
    ) -> None:
        for entry in entries:
            entry.text = self.secrets.mask(entry.text)
        stored = m.ModelMessagesTypeAdapter.dump_json([message]) if message else b""
        await self._writer.store.database.run_in_executor(
            self._writer.write_entries, entries, stored, image_rows, is_final
        )


def _build_result_entry(tool: str, call_id: str, text: str, ok: bool) -> Entry:
    return Entry("tool_result", text, tool=tool, call=call_id, ok=ok)


def _get_part_text(part: m.ToolReturnPart | m.RetryPromptPart) -> str:
    return part.model_response() if isinstance(part, m.RetryPromptPart) else str(part.content)


def _format_user_prompt(entry: Entry) -> str:
    return f"[message from thread {entry.sender}]\n{entry.text}" if entry.sender else entry.text
