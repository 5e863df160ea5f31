from devkit.automation.command import Command, StepSender
lazy from devkit.automation import history
lazy from devkit.automation.step_context import StepContext
lazy from devkit.automation.step_messages import StepResult


def forward(self: StepSender, /) -> StepResult:
    return self.step("forward")


async def _go_forward(context: StepContext) -> str:
    await history.require_entry(context, 1)
    await history.start_navigation(context, context.page.go_forward)
    return "went forward"


FORWARD = Command(
    name="forward", summary="go forward", method=forward, run=_go_forward, acts=True, navigates=True, checks_pixels=True
)
