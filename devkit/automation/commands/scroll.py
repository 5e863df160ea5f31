import re
import time

from devkit.automation import targets
from devkit.automation.command import Command, StepSender
from devkit.automation.step import Step
from devkit.automation.value_parsers import parse_integer
lazy from devkit.automation import locator
lazy from devkit.automation.step_context import StepContext
lazy from devkit.automation.step_messages import StepResult

_DIRECTIONS = ("down", "up", "left", "right", "top", "bottom")


def scroll(self: StepSender, /, where: str = "down", pixels: int | None = None, **options: str | float) -> StepResult:
    return self.step("scroll", where, pixels, **options)


def _parse_arguments(step: Step, words: list[str]) -> None:
    words = (words[1:] if words[:1] == ["to"] else words) or ["down"]
    if re.fullmatch(r"-?\d+", words[0]):
        words = ["up" if words[0].startswith("-") else "down", words[0].lstrip("-"), *words[1:]]
    if words[0].lower() in _DIRECTIONS and len(words) <= 2:
        distances = [str(parse_integer(word.removesuffix("px"), "a distance", 1)) for word in words[1:]]
        step.values = [words[0].lower(), *distances]
    else:
        step.target = targets.parse_target(words)


async def _scroll_page(context: StepContext) -> str:
    step = context.step
    if not step.target:
        offset, max_offset = await _scroll_container(context, step.value, *map(int, step.values[1:]))
        return f"scrolled to {offset} of {max_offset} px" if max_offset else "there is nothing to scroll"
    if step.target.kind != "ref":
        await _scroll_until_rendered(context)
    element = await context.locate_target()
    await element.call(None, "scrollIntoView")
    return f"scrolled to {element}"


async def _scroll_container(context: StepContext, direction: str, pixels: int = 0) -> tuple[int, int]:
    """Scroll the `--in` element or the page, and return its offset and the maximum offset."""
    step, dom, ref = context.step, context.session.dom, 0
    if within := step.within:
        query = locator.Query(within, nth=None if step.target else step.nth)
        element = await locator.wait_for_element(dom, query, context.target_timeout)
        dom, ref = element.dom, element.state.ref
        if element.state.role == "iframe" and (child := await dom.get_child_frame(ref)):
            dom, ref = child, 0
    return await dom.call(tuple[int, int], "scrollContainer", ref, direction, pixels)


async def _scroll_until_rendered(context: StepContext) -> None:
    """A virtual list renders only the rows in view, so scroll down until the target exists or the list ends."""
    deadline, previous_position = time.monotonic() + context.timeout, None
    while not (await locator.find_matches(context.session.dom, context.build_query())).count:
        if (position := await _scroll_container(context, "down")) == previous_position:
            return
        if time.monotonic() > deadline:
            note = f"scrolled to {position[0]} of {position[1]} px in search of it; repeat the step to go on"
            context.result.notes.append(note)
            return
        previous_position = position
        await context.session.dom.wait_for_paint()


SCROLL = Command(
    name="scroll",
    usage=f"{'|'.join(_DIRECTIONS)} [PIXELS] | TARGET",
    summary="scroll, or bring into view",
    synonyms=("scrollintoview",),
    parse_arguments=_parse_arguments,
    method=scroll,
    run=_scroll_page,
    acts=True,
    samples_transient_content=False,
)
