"""The check of a condition that is about the state of one element."""

from collections.abc import Callable

from devkit.automation.condition import ConditionCheck
lazy from devkit.automation import locator
lazy from devkit.automation.locator import Capability, Element
lazy from devkit.automation.step_context import StepContext


def create_element_check(
    capability: Capability, describe_mismatch: Callable[[StepContext, Element], str | None]
) -> ConditionCheck:
    """A check that finds the step's single target, and passes it to `describe_mismatch`."""

    async def check_element(context: StepContext, is_last_attempt: bool) -> str | None:
        dom, query = context.session.dom, context.build_query(capability)
        matches = await locator.find_matches(dom, query)
        if not matches.visible_count or not matches.elements:
            return (await locator.build_missing_error(dom, query, matches)).message if is_last_attempt else ""
        if matches.count > 1 and not query.nth:
            raise locator.build_ambiguous_error(query, matches)
        context.element = matches.elements[0]
        return describe_mismatch(context, context.element)

    return check_element
