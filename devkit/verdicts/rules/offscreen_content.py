"""The viewport is empty, but scrolling would reveal content."""

from collections.abc import Iterator

from devkit.verdicts.observation import PageObservation
from devkit.verdicts.page_state import Content
from devkit.verdicts.rule import RuleMatch, report_warning
from devkit.verdicts.verdict import FindingKind


def check_offscreen_content(observation: PageObservation) -> Iterator[RuleMatch]:
    if observation.page.content is Content.OFFSCREEN and not (observation.is_full_page or observation.is_closed):
        yield report_warning(FindingKind.BLANK, "all the content is outside the viewport; add --full")
