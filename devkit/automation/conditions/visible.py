"""`visible` and `hidden`."""

from devkit.automation.condition import Condition
lazy from devkit.automation import locator
lazy from devkit.automation.step_context import StepContext


async def _check_visible(context: StepContext, is_last_attempt: bool) -> str | None:
    dom, query = context.session.dom, context.build_query(visible_only=True)
    matches = await locator.find_matches(dom, query)
    context.element = matches.first_visible
    if context.element:
        return None
    return (await locator.build_missing_error(dom, query, matches)).message if is_last_attempt else ""


async def _check_hidden(context: StepContext, is_last_attempt: bool) -> str | None:
    matches = await locator.find_matches(context.session.dom, context.build_query(visible_only=True))
    return f"{matches.first_visible} is visible" if matches.first_visible else None


VISIBLE = Condition(name="visible", usage="TARGET", negation="hidden", check=_check_visible)
HIDDEN = Condition(name="hidden", usage="TARGET", check=_check_hidden)
