from devkit.automation.condition import Condition
from devkit.automation.conditions.element_check import create_element_check
lazy from devkit.automation.locator import Element
lazy from devkit.automation.step_context import StepContext


def _describe_mismatch(context: StepContext, element: Element) -> str | None:
    state, expected = element.state, context.step.value
    context.typed_secret = state.password
    labels = [option.label for option in state.options or () if option.value == expected]
    if state.displayed_value == expected or state.value in (expected, *labels):
        return None
    actual = "something else" if state.password else repr(context.masker(state.displayed_value)[:200])
    return f"{element} holds {actual}"


VALUE = Condition(
    name="value", usage="TARGET TEXT", check=create_element_check("value", _describe_mismatch), has_field_value=True
)
