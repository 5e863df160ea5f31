"""The page was still loading at the timeout."""

from collections.abc import Iterator

from devkit.verdicts.observation import PageObservation, WorkKind
from devkit.verdicts.page_state import Confidence
from devkit.verdicts.rule import RuleMatch, report_problem
from devkit.verdicts.verdict import FindingKind

_MAX_LISTED = 5


def check_readiness_timeout(observation: PageObservation) -> Iterator[RuleMatch]:
    if not observation.shows_app or not observation.pending_work or not _is_still_loading(observation):
        return
    descriptions = list(dict.fromkeys(work.description for work in observation.pending_work))
    message = f"still waiting for {', '.join(descriptions[:_MAX_LISTED])}"
    if observation.page.indicator:
        message += f"; the page shows {observation.page.indicator}"
    yield report_problem(FindingKind.UNSETTLED, f"{message}. If it is only slow, raise --timeout")


def _is_still_loading(observation: PageObservation) -> bool:
    """Many finished pages keep a socket, a worker or a poll, so those do not confirm an ambiguous indicator."""
    page = observation.page
    return (
        observation.has_pending(WorkKind.REQUEST)
        or observation.is_unfinished
        or (page.confidence > Confidence.LOW and observation.has_pending(WorkKind.TASK))
        or (page.is_placeholder and not page.has_text)
    )
