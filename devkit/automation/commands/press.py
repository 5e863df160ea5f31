from devkit.automation.command import Command, StepSender
from devkit.automation.step import Step
from devkit.automation.usage import parse_by_usage
lazy from devkit.automation import keys, text_input
lazy from devkit.automation.step_context import StepContext
lazy from devkit.automation.step_messages import StepResult

_USAGE = "[TARGET] KEY"


def press(self: StepSender, /, key: str, target: str | None = None, **options: str | float) -> StepResult:
    return self.step("press", target, key, **options)


def _parse_arguments(step: Step, words: list[str]) -> None:
    parse_by_usage(step, words, _USAGE)
    step.values = [keys.parse_chord(step.value)]


async def _press_key(context: StepContext) -> str:
    if context.step.target:
        await text_input.focus_element(context, await context.locate_target(enabled=True))
    element = await text_input.find_focused_element(context)
    await context.page.keyboard.press(context.step.value)
    return f"pressed {context.step.value}" + (f" in {element}" if element else "")


PRESS = Command(
    name="press",
    usage=_USAGE,
    summary="press a key, such as Enter or Control+a",
    parse_arguments=_parse_arguments,
    method=press,
    run=_press_key,
    acts=True,
    reports_no_change=True,
)
