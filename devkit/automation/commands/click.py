from devkit.automation.command import Command, StepSender
from devkit.automation.options import define_flag
lazy from devkit.automation.step_context import StepContext
lazy from devkit.automation.step_messages import StepResult

DOUBLE = define_flag("--double", "click twice")
RIGHT = define_flag("--right", "use the right button")


def click(self: StepSender, /, target: str, **options: str | float) -> StepResult:
    return self.step("click", target, **options)


async def _click_target(context: StepContext) -> str:
    is_double, is_right = context.step.has_option(DOUBLE), context.step.has_option(RIGHT)
    element = await context.click_target(button="right" if is_right else "left", click_count=2 if is_double else 1)
    return f"{'double-' if is_double else ''}{'right-' if is_right else ''}clicked {element}"


CLICK = Command(
    name="click",
    usage="TARGET",
    summary="click it",
    synonyms=("dblclick",),
    options=(DOUBLE, RIGHT),
    implied_flags={"dblclick": DOUBLE.flag},
    method=click,
    run=_click_target,
    acts=True,
    reports_no_change=True,
)
