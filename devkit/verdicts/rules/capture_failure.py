"""A page that cannot be captured is not `ok`, even with no other problem."""

from collections.abc import Iterator

from devkit.verdicts.observation import PageObservation
from devkit.verdicts.rule import RuleMatch, report_problem
from devkit.verdicts.verdict import FindingKind


def check_capture_failure(observation: PageObservation) -> Iterator[RuleMatch]:
    if observation.capture_error:
        yield report_problem(FindingKind.BLANK, observation.capture_error)
