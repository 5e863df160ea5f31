"""The image of a step in a proof."""

from pathlib import Path

from devkit.automation.step_context import StepContext
from devkit.automation.step_messages import Box
from devkit.browser.capture import capture_screenshot
from devkit.core import storage


def save_image(context: StepContext, png: bytes) -> None:
    assert context.request.recording
    storage.write_atomically(Path(context.request.recording.image), png, 0o666)
    context.image_saved = True


async def capture_step(context: StepContext) -> None:
    """Save an image of the viewport, and set `context.target_box` to where the step's subject is in it."""
    context.target_box = await _find_target_box(context)
    save_image(context, (await capture_screenshot(context.session.tab, context.project.mask)).png)


async def _find_target_box(context: StepContext) -> Box | None:
    """The subject of a condition is scrolled into view first."""
    element = context.element
    if element and element.dom.page is context.page and not context.result.navigated:
        dom, arguments = element.dom, (element.state.ref, "", bool(context.step.condition))
    elif context.expected_text:
        dom, arguments = context.session.dom, (0, context.expected_text, True)
    else:
        return None
    box: Box | None = await dom.call(Box | None, "getHighlightBox", *arguments)
    return await dom.to_page_coordinates(box) if box else None
