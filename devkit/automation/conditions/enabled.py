"""`enabled` and `disabled`."""

from devkit.automation.condition import Condition
from devkit.automation.conditions.element_check import create_element_check
lazy from devkit.automation.locator import Element
lazy from devkit.automation.step_context import StepContext


def _describe_mismatch(context: StepContext, element: Element) -> str | None:
    actual = DISABLED.name if element.state.disabled else ENABLED.name
    return None if actual == context.step.condition else f"{element} is {actual}"


_check_state = create_element_check("", _describe_mismatch)
ENABLED: Condition = Condition(name="enabled", usage="TARGET", negation="disabled", check=_check_state)
DISABLED: Condition = Condition(name="disabled", usage="TARGET", check=_check_state)
