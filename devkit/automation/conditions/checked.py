"""`checked` and `unchecked`."""

from devkit.automation.condition import Condition
from devkit.automation.conditions.element_check import create_element_check
from devkit.core.errors import UsageError
lazy from devkit.automation.locator import Element
lazy from devkit.automation.step_context import StepContext


def _describe_mismatch(context: StepContext, element: Element) -> str | None:
    if element.state.checked is None:
        raise UsageError("wrong-target", f"{element} is not a checkbox, radio or switch", "devkit browser snapshot")
    actual = CHECKED.name if element.state.checked else UNCHECKED.name
    return None if actual == context.step.condition else f"{element} is {actual}"


_check_state = create_element_check("toggle", _describe_mismatch)
CHECKED: Condition = Condition(name="checked", usage="TARGET", negation="unchecked", check=_check_state)
UNCHECKED: Condition = Condition(name="unchecked", usage="TARGET", check=_check_state)
