from contextlib import suppress

from devkit.automation import targets
from devkit.automation.command import Command, StepSender
from devkit.automation.step import TARGET_TIMEOUT_SECONDS, Step
from devkit.automation.tokenizer import build_step_error
from devkit.automation.usage import count_target_words
lazy from devkit.automation import locator
lazy from devkit.automation.dom import DocumentUnavailable
lazy from devkit.automation.step_context import StepContext
lazy from devkit.automation.step_messages import StepResult

_HOVER_SECONDS = 0.4


def drag(self: StepSender, /, target: str, destination: str, **options: str | float) -> StepResult:
    return self.step("drag", target, destination, **options)


def _parse_arguments(step: Step, words: list[str]) -> None:
    if not (split_index := count_target_words(words[:-1])):
        raise build_step_error("drag needs two targets", "write: drag TARGET TARGET")
    destination = words[split_index:]
    if destination[0] in ("to", "onto") and destination[1:]:
        del destination[0]
    step.target, step.destination = targets.parse_target(words[:split_index]), targets.parse_target(destination)


async def _drag_target(context: StepContext) -> str:
    assert context.step.destination
    query = locator.Query(context.step.destination)
    await locator.wait_for_element(context.session.dom, query, TARGET_TIMEOUT_SECONDS)
    source, source_x, source_y = await context.locate_pointer_target()
    mouse = context.page.mouse
    await mouse.move(source_x, source_y)
    try:
        await mouse.down()
        # Located before the pointer moves, because the dragged element may then cover it.
        destination, x, y = await context.locate_pointer_target(query, enabled=False)
        await mouse.move(x, y, steps=8)
        # A sortable list ignores the pointer while its rows animate, so keep sending move events.
        async for _ in locator.poll(_HOVER_SECONDS):
            await mouse.move(x, y + 1)
            await mouse.move(x, y)
    except BaseException:
        await _abort_drag(context, source, source_x, source_y)
        raise
    await mouse.up()
    return f"dragged {source} onto {destination}"


async def _abort_drag(context: StepContext, source: locator.Element, x: float, y: float) -> None:
    """Release the button at the origin `x`, `y`, so that nothing is dropped, and suppress the resulting click."""
    await context.page.mouse.move(x, y)
    with suppress(DocumentUnavailable):
        await source.dom.call(None, "suppressClicks", True)
    await context.page.mouse.up()
    with suppress(DocumentUnavailable):
        await source.dom.call(None, "suppressClicks", False)


DRAG = Command(
    name="drag",
    usage="TARGET TARGET",
    summary="drag the first onto the second",
    parse_arguments=_parse_arguments,
    method=drag,
    run=_drag_target,
    acts=True,
    reports_no_change=True,
)
