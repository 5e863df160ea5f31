from devkit.automation import tokenizer
from devkit.automation.command import Command, StepSender
from devkit.automation.condition_parser import parse_condition
from devkit.automation.conditions import find_condition
from devkit.automation.step import Step
from devkit.core.errors import ProjectError
lazy from devkit.automation import locator
lazy from devkit.automation.dom import DocumentUnavailable
lazy from devkit.automation.step_context import StepContext
lazy from devkit.automation.step_messages import StepResult
lazy from devkit.core.masking.masker import MASK

_DEFAULT_TIMEOUT_SECONDS = 5.0


def expect(self: StepSender, /, condition: str, *what: str | int, **options: str | float) -> StepResult:
    return self.step("expect", condition, *what, **options)


async def poll_condition(context: StepContext, timeout: float) -> str:
    """Retry the step's condition for `timeout` seconds, then raise `expectation-failed`."""
    condition = find_condition(context.step.condition)
    assert condition
    async for is_last_attempt in locator.poll(timeout):
        try:
            mismatch = await condition.check(context, is_last_attempt) if condition.check else None
        except DocumentUnavailable:
            mismatch = "the page was still loading"
        if mismatch is None:
            return f"ok: {_format_condition(context)}"
    message = f"expected {_format_condition(context)}, but after {timeout:g} s {mismatch}"
    raise ProjectError("expectation-failed", message, "devkit browser snapshot; if the page is slow, raise --timeout")


async def verify_condition(context: StepContext) -> None:
    if (condition := find_condition(context.step.condition)) and condition.verify:
        condition.verify(context)


def has_field_value(step: Step) -> bool:
    condition = find_condition(step.condition)
    return bool(condition and condition.has_field_value)


def _format_condition(context: StepContext) -> str:
    step = context.step
    target = str(context.build_query()) if step.target else ""
    values = MASK if context.typed_secret else tokenizer.join_words(step.values)
    return " ".join(filter(None, [step.condition, target, values]))


EXPECT = Command(
    name="expect",
    usage="CONDITION",
    summary="fail unless the condition comes true",
    synonyms=("assert",),
    parse_arguments=parse_condition,
    method=expect,
    run=lambda context: poll_condition(context, context.step.timeout or _DEFAULT_TIMEOUT_SECONDS),
    verify=verify_condition,
    has_field_value=has_field_value,
    asserts=True,
)
