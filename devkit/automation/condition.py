"""The definition of a condition of `expect` and `wait`."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from devkit.automation.step import Step
lazy from devkit.automation.step_context import StepContext

# Called with `is_last_attempt`. Returns None if the condition holds, else what the page has in its place.
# Only the last attempt's description is shown, so an earlier attempt may return "".
type ConditionCheck = Callable[[StepContext, bool], Awaitable[str | None]]
type _FinalCheck = Callable[[StepContext], None]


@dataclass(frozen=True, kw_only=True)
class Condition:
    name: str
    usage: str = ""
    negation: str = ""  # the condition that `not NAME` means
    normalize_words: Callable[[list[str]], list[str]] = lambda words: words  # other spellings, to the order of `usage`
    validate: Callable[[Step], object] = lambda step: None  # raises a UsageError for invalid arguments
    check: ConditionCheck | None = None  # polled until it holds
    verify: _FinalCheck | None = None  # runs once, after the page is judged; raises if the condition is false
    has_field_value: bool = False  # `step.value` could be a password
