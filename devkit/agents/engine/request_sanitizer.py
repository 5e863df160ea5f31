"""A thread's history is sent again with every request, so one part that a provider refuses would fail them all."""

import json
from dataclasses import dataclass, replace
from typing import Any, TypeGuard

from pydantic_ai import RetryModelRequest, exceptions
from pydantic_ai import messages as m
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.models import ModelRequestContext

from devkit.agents.engine.toolset import ToolRunContext, TurnContext

_FILES_OMITTED_NOTICE = (
    "[devkit] You were not shown this call's pictures or files, because your provider refused them. Say so."
)


@dataclass
class RequestSanitizer(AbstractCapability[TurnContext]):
    """One instance per turn. What it omits from a request stays in the stored thread."""

    files_refused: bool = False

    async def prepare_model_request(
        self, ctx: ToolRunContext, request_context: ModelRequestContext
    ) -> ModelRequestContext:
        return replace(
            request_context, messages=[self._sanitize_message(message) for message in request_context.messages]
        )

    def _sanitize_message(self, message: m.ModelMessage) -> m.ModelMessage:
        if isinstance(message, m.ModelResponse):  # Anthropic refuses blank text, though its models write it
            kept = [part for part in message.parts if not isinstance(part, m.TextPart) or part.content.strip()]
            return message if len(kept) == len(message.parts) else replace(message, parts=kept)
        if not self.files_refused:
            return message
        return replace(message, parts=[_remove_files(part) if _has_files(part) else part for part in message.parts])

    async def after_model_request(
        self, ctx: ToolRunContext, *, request_context: ModelRequestContext, response: m.ModelResponse
    ) -> m.ModelResponse:
        """JSON can carry half a surrogate pair, which could be neither stored nor sent back."""
        for part in response.parts:
            if isinstance(part, m.TextPart | m.ThinkingPart):
                part.content = part.content.encode(errors="replace").decode()
            elif isinstance(part, m.BaseToolCallPart):
                part.args = json.loads(json.dumps(part.args, ensure_ascii=False).encode(errors="replace"))
        return response

    async def on_model_request_error(
        self, ctx: ToolRunContext, *, request_context: ModelRequestContext, error: Exception
    ) -> m.ModelResponse:
        parts = (part for message in request_context.messages for part in message.parts)
        if _may_be_file_error(error) and any(map(_has_files, parts)):
            self.files_refused = True
            await ctx.deps.transcript.record_notes(
                [f"{ctx.deps.model} refused a request, so it is not shown pictures or files"]
            )
            raise RetryModelRequest
        if isinstance(error, exceptions.AgentRunError | exceptions.UserError):
            raise error
        # The clients trust a reply's shape, so a malformed one fails in them with any kind of exception.
        raise exceptions.UnexpectedModelBehavior(f"its reply could not be read ({type(error).__name__}: {error})")


def _has_files(part: object) -> TypeGuard[m.ToolReturnPart[Any, Any]]:
    return isinstance(part, m.ToolReturnPart) and bool(part.files)


def _remove_files(part: m.ToolReturnPart[Any, Any]) -> m.ModelRequestPart:
    return replace(part, content=f"{part.model_response_str()}\n{_FILES_OMITTED_NOTICE}")


def _may_be_file_error(error: Exception) -> bool:
    if isinstance(error, exceptions.ModelHTTPError):  # llama.cpp answers 500 to an image for a text-only model
        too_long = isinstance(error, exceptions.ModelContextWindowExceededError)
        return not too_long and (error.status_code in (400, 413, 415, 422) or "image" in str(error.body).lower())
    return not isinstance(error, exceptions.AgentRunError)  # the client itself cannot send that kind of file
