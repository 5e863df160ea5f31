from urllib.parse import urlsplit
lazy import asyncio

from devkit.automation.command import Command, StepSender
from devkit.automation.options import IMAGE_NAME, define_flag
lazy from devkit.automation import proof_image
lazy from devkit.automation.step_context import StepContext
lazy from devkit.automation.step_messages import StepResult
lazy from devkit.browser.artifacts import save_screenshot
lazy from devkit.browser.capture import Screenshot, capture_screenshot
lazy from devkit.browser.options import slugify

FULL = define_flag("--full", "the whole page")


def shot(self: StepSender, /, target: str | None = None, **options: str | float) -> StepResult:
    return self.step("shot", target, **options)


async def _save_shot(context: StepContext) -> None:
    result = context.result
    screenshot = await _capture_scope(context)
    result.warnings += screenshot.warnings
    if context.request.recording:
        proof_image.save_image(context, screenshot.png)
        result.action = f"captured {screenshot.width}x{screenshot.height}"
        return
    name = context.step.get_option(IMAGE_NAME)
    stem = name or slugify(context.masker(urlsplit(result.url).path)) or "home"
    saved = await asyncio.to_thread(save_screenshot, context.project, screenshot, stem, overwrite=bool(name))
    result.path = result.action = saved.path
    result.output = "\n".join(["  too tall to read whole; open its tiles:", *saved.tiles]) if saved.tiles else ""


async def _capture_scope(context: StepContext) -> Screenshot:
    tab, mask, is_full = context.session.tab, context.project.mask, context.step.has_option(FULL)
    if not (element := await context.locate_scope()):
        return await capture_screenshot(tab, mask, full=is_full)
    selector = await element.call(str, "tagElement")
    try:
        return await capture_screenshot(tab, mask, full=is_full, selector=element.dom.frame.locator(selector))
    finally:
        await element.dom.call(None, "tagElement", 0)


SHOT = Command(
    name="shot",
    usage="[TARGET]",
    summary="save a picture of the page as it is now",
    synonyms=("screenshot",),
    options=(FULL, IMAGE_NAME),
    method=shot,
    read=_save_shot,
    checks_pixels=True,
    saves_image=True,
)
