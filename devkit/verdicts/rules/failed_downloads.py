"""A download could not be saved."""

from collections.abc import Iterator

from devkit.verdicts.observation import PageObservation
from devkit.verdicts.rule import RuleMatch, report_problem
from devkit.verdicts.verdict import FindingKind


def check_failed_downloads(observation: PageObservation) -> Iterator[RuleMatch]:
    for download in observation.failed_downloads:
        yield report_problem(FindingKind.REQUEST, f"the download of {download.url} {download.cause}")
