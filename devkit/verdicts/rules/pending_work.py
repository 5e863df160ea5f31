"""A page that looks finished still had work pending at the timeout."""

from collections.abc import Iterator

from devkit.verdicts.observation import PageObservation
from devkit.verdicts.rule import RuleMatch, report_warning
from devkit.verdicts.verdict import FindingKind

_MAX_LISTED = 5


def check_pending_work(observation: PageObservation) -> Iterator[RuleMatch]:
    if observation.pending_work and not observation.is_closed:
        descriptions = ", ".join(work.description for work in observation.pending_work[:_MAX_LISTED])
        yield report_warning(FindingKind.PENDING, f"at the timeout the page was still busy with {descriptions}")
