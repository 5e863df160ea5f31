"""The renderer crashed, or a script blocks its main thread."""

from collections.abc import Iterator

from devkit.verdicts.observation import PageObservation
from devkit.verdicts.rule import RuleMatch, report_problem
from devkit.verdicts.verdict import FindingKind


def check_hung_page(observation: PageObservation) -> Iterator[RuleMatch]:
    if observation.is_closed:
        return
    if observation.is_crashed:
        message = "the page crashed its browser process, most likely by running out of memory"
        yield report_problem(FindingKind.HUNG, message)
    elif seconds := observation.hung_seconds:
        message = f"a script has kept the page from answering for {seconds:g} s; look for an endless loop"
        yield report_problem(FindingKind.HUNG, message)
