import re

lazy from playwright.async_api import Error

from devkit.automation.command import Command, StepSender
from devkit.automation.options import SECRET
from devkit.core.errors import UsageError
lazy from devkit.automation import text_input
lazy from devkit.automation.effects import ControlReading, ControlStatus, EffectCheck
lazy from devkit.automation.locator import Element
lazy from devkit.automation.step_context import StepContext
lazy from devkit.automation.step_messages import StepResult

_MAX_SLIDER_KEY_PRESSES = 1000
_VALUE_FORMATS = "12.5, 2030-01-31, 13:45, 2030-01-31T13:45 or #ff8800, within the field's limits"


def fill(self: StepSender, /, target: str, text: str, **options: str | float) -> StepResult:
    return self.step("fill", target, text, **options)


async def _fill_field(context: StepContext) -> str:
    element, focus_owner = await text_input.focus_field(context, await text_input.locate_field(context, "slider"))
    text, request_event_count = context.step.value, context.session.tab.network.request_event_count
    echoed_text = text_input.register_input(context, element.state)
    invalid_value = UsageError(
        "bad-value", f"{element} does not take {echoed_text}", f"write it as in {_VALUE_FORMATS}"
    )
    if element.state.has_strict_format and not await element.call(bool, "acceptsValue", text.strip()):
        raise invalid_value
    if not element.state.editable:
        if not re.fullmatch(r"-?\d+(\.\d+)?", text.strip()):
            raise invalid_value
        await _move_slider(context, element, float(text))
        return f"moved {element} to {text.strip()}"
    if focus_owner == "descendant" or element.state.is_date_part:
        await _type_into_segments(context, element, text)
    elif not await _try_fill(element, text):
        raise invalid_value
    context.effect_check = await text_input.create_effect_check(
        context, element, request_event_count, replaces_value=True
    )
    return f"filled {element} with {echoed_text}"


async def _try_fill(element: Element, text: str) -> bool:
    """Return False if Playwright finds `text` invalid for the type of the input."""
    async with element.acquire_handle() as handle:
        try:
            await handle.fill(text, force=True)
        except Error as error:
            if "Malformed value" in error.message or "Cannot type text" in error.message:
                return False
            raise
    return True


async def _type_into_segments(context: StepContext, element: Element, text: str) -> None:
    """A segmented date accepts only key events, and moves the focus between its parts itself."""
    keyboard = context.page.keyboard
    if not element.state.is_date_part:
        await keyboard.press("ControlOrMeta+a")
    await (keyboard.type(text) if text else keyboard.press("Delete"))


async def _move_slider(context: StepContext, slider: Element, expected: float) -> None:
    """Press arrow keys until `slider` reaches `expected`, stops moving or passes it."""
    value = await slider.call(float, "getSliderValue")
    is_increasing = expected > value
    for _ in range(_MAX_SLIDER_KEY_PRESSES):
        if value == expected or (expected > value) != is_increasing:
            break
        await context.page.keyboard.press("ArrowUp" if is_increasing else "ArrowDown")
        previous_value, value = value, await slider.call(float, "getSliderValue")
        if value == previous_value:
            break
    if value != expected:
        reading = ControlReading(ControlStatus.REJECTED, error_message=f"{slider} stopped at {value:g}")
        context.effect_check = EffectCheck(slider, lambda state: reading, "give one of its steps, within its limits")


FILL = Command(
    name="fill",
    usage="TARGET TEXT",
    summary="replace what a field holds",
    options=(SECRET,),
    method=fill,
    run=_fill_field,
    has_field_value=lambda step: True,
    acts=True,
)
