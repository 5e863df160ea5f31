"""A script or stylesheet was answered with HTML."""

from collections.abc import Iterator

from devkit.verdicts.observation import PageObservation
from devkit.verdicts.rule import RuleMatch, report_problem
from devkit.verdicts.verdict import FindingKind


def check_mistyped_resources(observation: PageObservation) -> Iterator[RuleMatch]:
    for resource in observation.mistyped_resources:
        message = f"the {resource.resource_type} {resource.url} is missing: the server sent a web page"
        yield report_problem(FindingKind.REQUEST, message)
