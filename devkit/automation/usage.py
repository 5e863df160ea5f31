"""Parses a step's positional words according to a usage string, such as `[TARGET] TEXT` or `TARGET FILE…`."""

import re

from devkit.automation import targets
from devkit.automation.step import Step
from devkit.automation.tokenizer import build_step_error


def parse_by_usage(step: Step, words: list[str], usage: str) -> None:
    """Set `step.target` and `step.values` from `words`."""
    parts = usage.split()
    has_target = bool(parts) and "TARGET" in parts[0]
    value_usage = parts[-1] if len(parts) > has_target else ""
    is_variadic = value_usage.endswith("…")
    if not has_target:
        split_index = 0
    elif not value_usage:
        split_index = len(words)
    elif is_variadic:
        split_index = count_target_words(words[:-1])
    else:
        split_index = max(len(words) - 1, 0)
    target_words, step.values = words[:split_index], words[split_index:]

    label = f"{step.verb} {step.condition}".strip()
    fix = f"write: {label} {usage}".strip()
    lacks_target = parts[:1] == ["TARGET"] and not target_words
    lacks_value = value_usage and not value_usage.startswith("[") and not step.values
    if lacks_target or lacks_value:
        raise build_step_error(f"{label} needs {usage}", fix)
    has_extra_values = not is_variadic and len(step.values) > (1 if value_usage else 0)
    if has_extra_values or (value_usage and count_target_words(target_words) < len(target_words)):
        raise build_step_error(f"{label} was given too many words", f"{fix}, with quotes around what has spaces")
    step.target = targets.parse_target(target_words) if target_words else None


def count_target_words(words: list[str]) -> int:
    """How many of the leading `words` form one target: a word, a role and a name, or those and a ref."""
    if len(words) < 2 or not targets.takes_name(words[0]):
        return min(len(words), 1)
    return 3 if len(words) > 2 and re.fullmatch(r"@e\d+", words[2]) else 2
