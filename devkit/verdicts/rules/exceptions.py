"""An uncaught error or an unhandled rejection."""

from collections.abc import Iterator

from devkit.verdicts.observation import PageObservation
from devkit.verdicts.rule import RuleMatch, report_problem
from devkit.verdicts.stack_traces import remove_library_frames
from devkit.verdicts.verdict import FindingKind


def check_exceptions(observation: PageObservation) -> Iterator[RuleMatch]:
    for text in observation.exceptions:
        yield report_problem(FindingKind.EXCEPTION, remove_library_frames(text))
