"""A subresource or a data request failed."""

from collections.abc import Iterator

from devkit.verdicts.observation import CODE_RESOURCE_TYPES, FailedRequest, PageObservation
from devkit.verdicts.rule import RuleMatch, report_problem, report_warning
from devkit.verdicts.verdict import FindingKind


def check_failed_requests(observation: PageObservation) -> Iterator[RuleMatch]:
    for request in observation.failed_requests:
        if _breaks_page(request):
            yield report_problem(FindingKind.REQUEST, request.description, request.server_detail)
        else:
            yield report_warning(FindingKind.REQUEST, request.description)


def _breaks_page(request: FailedRequest) -> bool:
    """An unreachable third party is a fault of this machine's network, and not of the page."""
    if request.resource_type in CODE_RESOURCE_TYPES:
        return request.is_first_party or request.status in (404, 410)
    return request.is_server_failure
