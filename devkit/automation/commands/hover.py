from devkit.automation.command import Command, StepSender
lazy from devkit.automation.step_context import StepContext
lazy from devkit.automation.step_messages import StepResult


def hover(self: StepSender, /, target: str, **options: str | float) -> StepResult:
    return self.step("hover", target, **options)


async def _hover_target(context: StepContext) -> str:
    element, x, y = await context.locate_pointer_target(enabled=False)
    await context.page.mouse.move(x, y)
    return f"hovered over {element}"


HOVER = Command(
    name="hover",
    usage="TARGET",
    summary="move the pointer over it",
    method=hover,
    run=_hover_target,
    acts=True,
    reports_no_change=True,
)
