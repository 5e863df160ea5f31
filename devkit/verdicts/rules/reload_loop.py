"""The page loads one document after another and never becomes stable."""

from collections.abc import Iterator

from devkit.verdicts.observation import PageObservation
from devkit.verdicts.rule import RuleMatch, report_problem
from devkit.verdicts.verdict import FindingKind

_MAX_LOAD_COUNT = 5


def check_reload_loop(observation: PageObservation) -> Iterator[RuleMatch]:
    if observation.shows_app and not observation.is_stable and observation.load_count > _MAX_LOAD_COUNT:
        message = f"the page keeps reloading or redirecting: {observation.load_count} loads so far"
        yield report_problem(FindingKind.UNSETTLED, message)
