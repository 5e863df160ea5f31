import os
lazy import asyncio
lazy import json
lazy from pathlib import Path

from devkit.automation.command import Command, StepSender
from devkit.core.errors import UsageError
lazy from devkit.automation import storage_state
lazy from devkit.automation.step_context import StepContext
lazy from devkit.automation.step_messages import StepResult, get_display_name
lazy from devkit.core import storage
lazy from devkit.project.git import is_tracked


def state(self: StepSender, /, file: str | os.PathLike[str] | None = None) -> StepResult:
    return self.step("state", file and os.fspath(file))


async def _save_state(context: StepContext) -> None:
    project, result = context.project, context.result
    path = await _resolve_output_path(context)
    saved = await context.session.read_storage_state()
    project.add_git_excludes()
    storage.write_atomically(path, json.dumps(saved).encode())
    result.path = result.action = project.format_path(path)
    result.output = (
        f"  cookies: {len(saved['cookies'])}, origins with storage: {len(saved['origins'])}; keep it out of git\n"
        f'  Playwright: new_context(storage_state="{result.path}")\n'
        f"  agent-browser --state {result.path} open {context.session.site.url}"
    )


async def _resolve_output_path(context: StepContext) -> Path:
    if not context.step.value:
        return storage_state.get_default_path(context.project, get_display_name(context.request.session))
    if context.request.confined:
        raise UsageError("not-allowed", "this caller may not choose where files are written", "write: state")
    path = context.resolve_path(context.step.value)
    if path.exists() and (not storage_state.is_storage_state(path) or await asyncio.to_thread(is_tracked, path)):
        message = f"{context.project.format_path(path)} exists, and is tracked or holds no sign-in"
        raise UsageError("bad-file", message, "name a new file")
    return path


STATE = Command(
    name="state",
    usage="[FILE]",
    summary="save the sign-in for Playwright and agent-browser",
    method=state,
    read=_save_state,
    needs_page=False,
)
