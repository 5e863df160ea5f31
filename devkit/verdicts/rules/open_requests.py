"""A request is still open, and was not waited for any longer."""

from collections.abc import Iterator

from devkit.verdicts.observation import PageObservation
from devkit.verdicts.rule import RuleMatch, report_warning
from devkit.verdicts.verdict import FindingKind

_DISPLAYED_RESOURCES = {"document": "frame", "font": "font", "image": "image"}


def check_open_requests(observation: PageObservation) -> Iterator[RuleMatch]:
    if observation.is_closed:
        return
    for request in observation.open_requests:
        name = _DISPLAYED_RESOURCES.get(request.resource_type)
        consequence = f"the {name} has not arrived" if name else "taken for a long poll"
        message = f"{request.description} is still open after {request.waited_seconds:g} s: {consequence}"
        yield report_warning(FindingKind.PENDING, message)
