"""A loading indicator is in place of the content, and nothing that is pending could remove it."""

from collections.abc import Iterator

from devkit.verdicts.observation import PageObservation
from devkit.verdicts.rule import RuleMatch, report_problem
from devkit.verdicts.verdict import FindingKind


def check_stuck_page(observation: PageObservation) -> Iterator[RuleMatch]:
    page = observation.page
    if observation.shows_app and observation.is_unfinished and not observation.has_load_failure:
        verb = "shows only" if page.shows_only_indicator else "still shows"
        message = f"the page {verb} {page.indicator}, and nothing could change it before the timeout"
        yield report_problem(FindingKind.UNSETTLED, message)
