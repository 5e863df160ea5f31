"""Nothing is visible, according to the DOM or to the pixels."""

from collections.abc import Iterator

from devkit.verdicts.observation import ABORTED, PageObservation, WorkKind
from devkit.verdicts.rule import RuleMatch, report_problem
from devkit.verdicts.verdict import FindingKind


def check_blank_page(observation: PageObservation) -> Iterator[RuleMatch]:
    document = observation.document
    is_waiting = observation.has_pending(WorkKind.REQUEST)
    if not observation.shows_app or not observation.page.is_blank:
        return
    if is_waiting and not document.status:  # there is no page yet, which `readiness_timeout` reports
        return
    if observation.requested_url and document.error == ABORTED and not is_waiting:
        yield report_problem(FindingKind.BLANK, "this address gives a download or no content")
    else:
        yield report_problem(FindingKind.BLANK, "the page shows nothing")
