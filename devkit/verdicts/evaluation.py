"""Applies the registered rules to an observation, and formats their findings."""

from collections import Counter
from collections.abc import Callable

from devkit.core.log.writer import strip_control_codes
from devkit.verdicts.observation import PageObservation
from devkit.verdicts.registry import RULES
from devkit.verdicts.verdict import Finding, FindingKind, Verdict

MAX_FINDINGS = 10  # problems, and again warnings; the log has them all
MAX_MESSAGE_LENGTH = 900
_MAX_TITLE_LENGTH = 200
_STRICT_KINDS = (FindingKind.CONSOLE, FindingKind.REQUEST)


def build_verdict(
    observation: PageObservation, mask: Callable[[str], str] = str, *, root: str = "", strict: bool = False
) -> Verdict:
    """`mask` removes secrets from each text, and paths under `root` become relative.

    With `strict`, console errors and all failed requests are problems.
    """
    problems: list[Finding] = []
    warnings: list[Finding] = []
    problem_kinds: set[FindingKind] = set()
    for rule in RULES:
        if not problem_kinds.isdisjoint(rule.unless):
            continue
        for match in rule.check(observation):
            if match.is_problem or (strict and match.finding.kind in _STRICT_KINDS):
                problems.append(match.finding)
                problem_kinds.add(match.finding.kind)
            else:
                warnings.append(match.finding)
    return Verdict(
        url=mask(observation.url),
        status=observation.document.status,
        title=mask(observation.page.title)[:_MAX_TITLE_LENGTH],
        problems=_format_findings(problems, mask, root),
        warnings=_format_findings(warnings, mask, root),
        dialogs=list(observation.dialogs),
    )


def _format_findings(findings: list[Finding], mask: Callable[[str], str], root: str) -> list[Finding]:
    """Sorts by kind, merges duplicates and truncates. Masking comes first, since half a secret is not recognised."""
    order = list(FindingKind)
    counts = list(Counter(sorted(findings, key=lambda finding: order.index(finding.kind))).items())
    formatted = []
    for finding, count in counts[:MAX_FINDINGS]:
        text = mask(strip_control_codes(finding.message)).rstrip()
        if root:
            text = text.replace(f"{root}/", "")
        if len(text) > MAX_MESSAGE_LENGTH:
            text = f"{text[:MAX_MESSAGE_LENGTH]}…"
        if count > 1:
            first_line, newline, rest = text.partition("\n")
            text = f"{first_line} ({count} times){newline}{rest}"
        formatted.append(Finding(finding.kind, text))
    if omitted := counts[MAX_FINDINGS:]:
        formatted.append(Finding(omitted[0][0].kind, f"and {len(omitted)} more; run `devkit logs --errors`"))
    return formatted
