from devkit.automation.condition import Condition
from devkit.automation.conditions.text import contains_text
lazy from devkit.automation.step_context import StepContext


async def _check_title(context: StepContext, is_last_attempt: bool) -> str | None:
    title = await context.page.title()
    return None if contains_text(title, context.step.value) else f"the title is {title!r}"


TITLE = Condition(name="title", usage="TEXT", check=_check_title)
