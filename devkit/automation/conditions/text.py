"""`text`, `no-text` and `saw`."""

import re
import unicodedata

from devkit.automation import snapshot_diff, tokenizer
from devkit.automation.condition import Condition
from devkit.core.errors import find_closest_match
lazy from devkit.automation.dom import normalize_text_lines
lazy from devkit.automation.step_context import StepContext

_TYPOGRAPHIC_CHARACTERS = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "\u200b": None, "\u00ad": None})
_MAX_SUGGESTION_LINES = 2000
_EXCERPT_LENGTH = 200


def contains_text(text: str, expected: str) -> bool:
    """Match case-sensitively, and numbers whole: `Paid` is not in `Unpaid`, and `3` is not in `13`, `-3` or `3.50`."""
    expected = _normalize_text(expected)
    pattern = re.escape(expected)
    if expected[:1].isdigit():
        pattern = r"(?<!\d)(?<!\d[.,])(?<!(?<![^\s($€£])[-−])" + pattern
    if expected[-1:].isdigit():
        pattern += r"(?!\d|[.,](?!0{1,2}(?!\d))\d)"  # `$3` is in `$3.00`
    return bool(re.search(pattern, _normalize_text(text)))


def _normalize_text(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).translate(_TYPOGRAPHIC_CHARACTERS).split())


async def _search_page(context: StepContext) -> tuple[list[str] | None, bool]:
    """Return the visible lines, or None if `--in` matches nothing, and whether they contain the step's text."""
    step = context.step
    context.expected_text = "" if step.within else step.value
    for styled in (False, True):  # as in the source, then with `text-transform` applied
        if not (texts := await context.session.dom.read_texts(0, step.within, styled)):
            return None, False
        lines = normalize_text_lines(texts)
        if contains_text(" ".join(lines), step.value):
            return lines, True
    return lines, False


def _was_transient(context: StepContext) -> bool:
    return not context.step.within and contains_text(" ".join(context.session.transient_lines), context.step.value)


async def _check_text(context: StepContext, is_last_attempt: bool) -> str | None:
    lines, is_found = await _search_page(context)
    if lines is None:
        return f"nothing matches {context.step.within}"
    if is_found:
        return None
    return await _explain_absence(context, lines) if is_last_attempt else ""


async def _check_no_text(context: StepContext, is_last_attempt: bool) -> str | None:
    lines, is_found = await _search_page(context)
    if lines is None:
        return f"nothing matches {context.step.within}"
    if not is_found:
        return None
    text = context.step.value
    matching_line = next((line for line in lines if contains_text(line, text)), text)
    return f"the page shows: {_format_excerpt(context, matching_line)}"


async def _check_saw(context: StepContext, is_last_attempt: bool) -> str | None:
    return None if _was_transient(context) else await _check_text(context, is_last_attempt)


async def _explain_absence(context: StepContext, lines: list[str]) -> str:
    text = context.step.value
    if _was_transient(context):
        alternative = f"expect saw {tokenizer.quote_word(text)}"
        return f"it is gone: the last action showed it for a moment, which `{alternative}` takes"
    if not context.step.within and await context.session.dom.call(bool, "containsText", text):
        return "it is only in a field, in a hidden element or in a longer number"
    cells = {cell for line in lines[:_MAX_SUGGESTION_LINES] for cell in line.split("\t")}
    if closest := next(iter(snapshot_diff.filter_lines(lines, text)), None) or find_closest_match(text, cells):
        return f"the page does not show it; the nearest is: {_format_excerpt(context, closest)}"
    return "the page shows no text"


def _format_excerpt(context: StepContext, line: str) -> str:
    line = context.masker(line).replace("\t", " | ")
    start = max(0, line.casefold().find(context.step.value.casefold()) - 80)
    end = start + _EXCERPT_LENGTH
    return ("…" if start else "") + line[start:end] + ("…" if len(line) > end else "")


TEXT = Condition(name="text", usage="TEXT", negation="no-text", check=_check_text)
NO_TEXT = Condition(name="no-text", usage="TEXT", check=_check_no_text)
SAW = Condition(name="saw", usage="TEXT", check=_check_saw)
