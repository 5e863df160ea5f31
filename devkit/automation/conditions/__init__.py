"""The registry of conditions, in the order of the help text."""

from devkit.automation.condition import Condition
from devkit.automation.conditions import checked, count, enabled, no_errors, text, title, url, value, visible

CONDITIONS = [
    text.TEXT,
    text.NO_TEXT,
    text.SAW,
    url.URL,
    title.TITLE,
    visible.VISIBLE,
    visible.HIDDEN,
    count.COUNT,
    value.VALUE,
    checked.CHECKED,
    checked.UNCHECKED,
    enabled.ENABLED,
    enabled.DISABLED,
    no_errors.NO_ERRORS,
]


def find_condition(name: str) -> Condition | None:
    return next((condition for condition in CONDITIONS if condition.name == name.lower()), None)
