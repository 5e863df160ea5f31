"""A tool that a plugin or a script registered, and how it is called."""

import asyncio
import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import msgspec

from devkit.agents.threads.client import current_tool_call
from devkit.agents.threads.handle import Thread
from devkit.agents.threads.records import ToolSpec


class ToolContext(msgspec.Struct, frozen=True):
    thread: Thread


ToolFunction = Callable[[dict[str, Any], ToolContext], Any]


class RegisteredTool(msgspec.Struct, frozen=True):
    spec: ToolSpec
    execute: ToolFunction
    activate_kit: Callable[[], AbstractContextManager[None]]

    async def call_function(self, input: dict[str, Any], thread: Thread) -> Any:
        """Raises only Exceptions: anything else from `execute` would end the turn or the whole event loop."""
        try:
            with current_tool_call.set((thread.id, self.spec.name)), self.activate_kit():
                if inspect.iscoroutinefunction(self.execute):
                    return await self.execute(input, ToolContext(thread))
                result = await asyncio.to_thread(self._call_blocking, input, ToolContext(thread))
                return await result if inspect.isawaitable(result) else result
        except SystemExit as error:
            raise RuntimeError(f"the tool called exit({error.code!r})") from None
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise RuntimeError("something that the tool waited for was cancelled") from None

    def _call_blocking(self, input: dict[str, Any], context: ToolContext) -> Any:
        try:
            return self.execute(input, context)
        except (StopIteration, KeyboardInterrupt) as error:  # a future that is given the first never finishes
            raise RuntimeError(f"the tool raised {type(error).__name__}") from None


def format_tool_result(result: Any) -> str:
    return result if isinstance(result, str) else msgspec.json.encode(result, enc_hook=str).decode()
