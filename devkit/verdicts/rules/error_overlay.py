"""A framework shows its error screen."""

from collections.abc import Iterator

from devkit.verdicts.observation import PageObservation
from devkit.verdicts.rule import RuleMatch, report_problem
from devkit.verdicts.verdict import FindingKind


def check_error_overlay(observation: PageObservation) -> Iterator[RuleMatch]:
    if observation.shows_app and observation.page.overlay:
        yield report_problem(FindingKind.OVERLAY, observation.page.overlay)
