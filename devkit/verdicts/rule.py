"""What a verdict rule is, and what it returns."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from devkit.verdicts.observation import PageObservation
from devkit.verdicts.verdict import Finding, FindingKind

ANY_PROBLEM = frozenset(FindingKind)


@dataclass(frozen=True)
class RuleMatch:
    finding: Finding
    is_problem: bool


@dataclass(frozen=True)
class Rule:
    """`check` is a pure function. It is skipped once an earlier rule has found a problem of a kind in `unless`."""

    check: Callable[[PageObservation], Iterable[RuleMatch]]
    unless: Collection[FindingKind] = ()


def report_problem(kind: FindingKind, message: str, detail: str = "") -> RuleMatch:
    """`detail`, such as a traceback, goes on the lines after `message`."""
    return RuleMatch(Finding(kind, f"{message}\n{detail}" if detail else message), is_problem=True)


def report_warning(kind: FindingKind, message: str) -> RuleMatch:
    return RuleMatch(Finding(kind, message), is_problem=False)
