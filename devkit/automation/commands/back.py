from devkit.automation.command import Command, StepSender
lazy from devkit.automation import history
lazy from devkit.automation.step_context import StepContext
lazy from devkit.automation.step_messages import StepResult


def back(self: StepSender, /) -> StepResult:
    return self.step("back")


async def _go_back(context: StepContext) -> str:
    await history.require_entry(context, -1)
    await history.start_navigation(context, context.page.go_back)
    return "went back"


BACK = Command(name="back", summary="go back", method=back, run=_go_back, acts=True, navigates=True, checks_pixels=True)
