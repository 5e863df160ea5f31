from devkit.automation.command import Command, StepSender
lazy from devkit.automation import history
lazy from devkit.automation.step_context import StepContext
lazy from devkit.automation.step_messages import StepResult


def reload(self: StepSender, /, **options: str | float) -> StepResult:
    return self.step("reload", **options)


async def _reload_page(context: StepContext) -> str:
    context.result.acted_on = context.page.url
    await history.start_navigation(context, context.page.reload)
    return "reloaded"


RELOAD = Command(
    name="reload",
    summary="load the page again",
    synonyms=("refresh",),
    method=reload,
    run=_reload_page,
    navigates=True,
    resets_page=True,
    checks_pixels=True,
)
