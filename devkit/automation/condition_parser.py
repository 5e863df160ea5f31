"""Parses the words of a condition, for `expect` and `wait`."""

from devkit.automation.conditions import CONDITIONS, find_condition
from devkit.automation.step import Step
from devkit.automation.tokenizer import build_step_error
from devkit.automation.usage import parse_by_usage
from devkit.core.errors import find_closest_match


def parse_condition(step: Step, words: list[str]) -> None:
    """Set the condition, target and values of `step` from `words`."""
    words = move_condition_first(words)
    if not words or not (condition := find_condition(words[0].replace("_", "-"))):
        names = [condition.name for condition in CONDITIONS]
        message = "expect what?"
        if words:
            message = f"{words[0][:40]!r} is not a condition; the nearest is {find_closest_match(words[0], names)!r}"
        raise build_step_error(message, f"write expect and one of: {', '.join(names)}")
    step.condition = condition.name
    arguments = condition.normalize_words(words[1:])
    parse_by_usage(step, [" ".join(arguments)] if condition.usage == "TEXT" else arguments, condition.usage)
    condition.validate(step)
    if condition.usage in ("TEXT", "PATH") and not step.value.strip():
        label = f"{step.verb} {condition.name}"
        raise build_step_error(f"{label} needs some text", f'write: {label} "…"')


def move_condition_first(words: list[str]) -> list[str]:
    """Rewrite `not visible X` and `X is [not] visible` to start with the name of a condition."""
    negations = {condition.name: condition.negation for condition in CONDITIONS if condition.negation}
    states = {condition.name for condition in CONDITIONS if condition.usage == "TARGET"}
    match words:
        case ["not", name, *arguments] if name in negations:
            return [negations[name], *arguments]
        case [name, *_] if find_condition(name):
            return words
        case [*target, "is", "not", name] | [*target, "not", name] if name in states and name in negations:
            return [negations[name], *target]
        case [*target, "is", name] | [*target, name] if name in states:
            return [name, *target]
    return words
