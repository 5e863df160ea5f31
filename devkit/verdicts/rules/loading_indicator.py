"""A loading indicator is visible, with no evidence that the page is stuck."""

from collections.abc import Iterator

from devkit.verdicts.observation import PageObservation
from devkit.verdicts.page_state import Confidence
from devkit.verdicts.rule import RuleMatch, report_warning
from devkit.verdicts.verdict import FindingKind


def check_loading_indicator(observation: PageObservation) -> Iterator[RuleMatch]:
    page = observation.page
    if observation.is_closed:
        return
    if page.is_loading or page.is_placeholder or (page.confidence > Confidence.LOW and not page.has_text):
        yield report_warning(FindingKind.LOADING, f"the page still shows {page.indicator}")
