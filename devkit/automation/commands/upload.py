import os
lazy import asyncio
lazy from pathlib import Path

lazy from playwright.async_api import FileChooser
lazy from playwright.async_api import TimeoutError as PlaywrightTimeoutError

from devkit.automation.command import Command, StepSender
from devkit.automation.step import TARGET_TIMEOUT_SECONDS
from devkit.core.errors import UsageError, find_closest_match
lazy from devkit.automation.locator import Element
lazy from devkit.automation.step_context import StepContext
lazy from devkit.automation.step_messages import StepResult


def upload(self: StepSender, /, target: str, *files: str | os.PathLike[str], **options: str | float) -> StepResult:
    return self.step("upload", target, *files, **options)


async def _upload_files(context: StepContext) -> str:
    files = [_resolve_file(context, name) for name in context.step.values]
    element = await context.locate_target("file", enabled=True)
    if element.state.file:
        _validate_file_count(len(files), element, element.state.multiple)
        async with element.acquire_handle() as handle:
            await handle.set_input_files(files)
    else:
        chooser = await _open_file_chooser(context, element)
        _validate_file_count(len(files), element, chooser.is_multiple())
        await chooser.set_files(files)
    return f"gave {', '.join(file.name for file in files)} to {element}"


def _resolve_file(context: StepContext, name: str) -> Path:
    if (path := context.resolve_path(name)).is_file():
        return path
    siblings = [sibling.name for sibling in path.parent.iterdir() if sibling.is_file()] if path.parent.is_dir() else []
    suggestion = f"; the nearest is {find_closest_match(path.name, siblings)}" if siblings else ""
    fix = f"give its path from {context.project.context.cwd}"
    raise UsageError("no-file", f"{name} is not a file{suggestion}", fix)


async def _open_file_chooser(context: StepContext, element: Element) -> FileChooser:
    try:
        async with context.page.expect_file_chooser(timeout=(TARGET_TIMEOUT_SECONDS + context.timeout) * 1000) as event:
            await context.click_target()
            return await asyncio.wait_for(event.value, context.target_timeout)
    except TimeoutError, PlaywrightTimeoutError:
        message = f"{element} is no file field, and asked for no file when clicked"
        raise UsageError("wrong-target", message, "devkit browser upload 'input[type=file]' FILE") from None


def _validate_file_count(file_count: int, element: Element, accepts_multiple: bool) -> None:
    if file_count > 1 and not accepts_multiple:
        raise UsageError("bad-value", f"{element} takes one file, and was given {file_count}", "give one")


UPLOAD = Command(
    name="upload",
    usage="TARGET FILE…",
    summary="give files to a file field, or to the button that asks for them",
    method=upload,
    run=_upload_files,
    acts=True,
    takes_files=True,
)
