lazy import asyncio

from devkit.automation.command import Command, StepSender
from devkit.automation.commands.expect import has_field_value, poll_condition, verify_condition
from devkit.automation.condition_parser import move_condition_first, parse_condition
from devkit.automation.conditions import find_condition
from devkit.automation.step import Step
from devkit.automation.value_parsers import DURATION, parse_duration
lazy from devkit.automation.step_context import StepContext
lazy from devkit.automation.step_messages import StepResult

_LOAD_STATES = ("load", "networkidle", "domcontentloaded")  # other tools' names; every step waits for these
_MIN_BARE_MILLISECONDS = 100  # other tools count in milliseconds, so a bare number from here up is not seconds


def wait(self: StepSender, /, *condition: str, **options: str | float) -> StepResult:
    return self.step("wait", *condition, **options)


def _parse_arguments(step: Step, words: list[str]) -> None:
    if words[:1] == ["for"]:
        words = words[1:]
    text = " ".join(words)
    if match := DURATION.fullmatch(text):
        is_milliseconds = not match["unit"] and float(match["number"]) >= _MIN_BARE_MILLISECONDS
        step.seconds = parse_duration(f"{text}ms" if is_milliseconds else text)
    elif words and text not in _LOAD_STATES:
        parse_condition(step, words if find_condition(move_condition_first(words)[0]) else ["visible", *words])


async def _wait_for_condition(context: StepContext) -> str:
    step = context.step
    if step.condition:
        return await poll_condition(context, context.timeout)
    await asyncio.sleep(step.seconds)
    return f"waited {step.seconds:g} s" if step.seconds else "waited for the page to settle"


WAIT = Command(
    name="wait",
    usage="[2s | TARGET | CONDITION]",
    summary="wait for a time, an element, or any condition of expect",
    parse_arguments=_parse_arguments,
    flags_as_words={"--text": ["text"], "--url": ["url"], "--load": []},  # agent-browser's spelling
    method=wait,
    run=_wait_for_condition,
    verify=verify_condition,
    get_extra_seconds=lambda step: step.seconds,
    has_field_value=has_field_value,
)
