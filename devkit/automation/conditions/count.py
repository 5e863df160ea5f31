import re

from devkit.automation.condition import Condition
from devkit.automation.tokenizer import build_step_error
lazy from devkit.automation import locator
lazy from devkit.automation.step_context import StepContext

_UNBOUNDED = 10**10


def _parse_count_range(text: str) -> range:
    """Parse `3`, `3+`, `2-5`, or a comparison such as `>=3`."""
    counts = range(0)
    if match := re.fullmatch(r"([<>]=?|={0,2}) ?([0-9]{1,9})", text):
        count = int(match[2])
        bounds = {"<": (0, count), "<=": (0, count + 1), ">": (count + 1, _UNBOUNDED), ">=": (count, _UNBOUNDED)}
        counts = range(*bounds.get(match[1], (count, count + 1)))
    elif match := re.fullmatch(r"([0-9]{1,9})(?:\+|(?:-|\.\.)([0-9]{1,9}))", text):
        counts = range(int(match[1]), int(match[2] or _UNBOUNDED) + 1)
    if not counts:
        message = f"{text[:40]!r} is not a count"
        raise build_step_error(message, "write 3 for exactly three, 3+ for at least three, or 0-3")
    return counts


def _normalize_words(words: list[str]) -> list[str]:
    """Accept `3 li` and `li >= 3`."""
    match words:
        case [count, *target] if target and count.isdecimal() and not target[-1].isdecimal():
            return [*target, count]
        case [*target, "<" | "<=" | ">" | ">=" | "=" | "==" as operator, count] if target:
            return [*target, operator + count]
    return words


async def _check_count(context: StepContext, is_last_attempt: bool) -> str | None:
    dom, query = context.session.dom, context.build_query(visible_only=True)
    matches = await locator.find_matches(dom, query)
    context.element = matches.first_visible
    if matches.visible_count in _parse_count_range(context.step.value):
        return None
    if context.element:
        return f"there {'is' if matches.visible_count == 1 else 'are'} {matches.visible_count}"
    return (await locator.build_missing_error(dom, query, matches)).message if is_last_attempt else ""


COUNT = Condition(
    name="count",
    usage="TARGET N|N+|N-M",
    normalize_words=_normalize_words,
    validate=lambda step: _parse_count_range(step.value),
    check=_check_count,
)
