"""A service logged an error. An `http` or `request` problem carries its traceback instead."""

from collections.abc import Iterator

from devkit.verdicts.observation import PageObservation
from devkit.verdicts.rule import RuleMatch, report_warning
from devkit.verdicts.verdict import FindingKind


def check_server_errors(observation: PageObservation) -> Iterator[RuleMatch]:
    if errors := observation.server_errors:
        yield report_warning(FindingKind.SERVER, f"[{errors.service}] logged\n{errors.text}")
