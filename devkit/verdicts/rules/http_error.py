"""The document has a 4xx or 5xx status, or did not load."""

from collections.abc import Iterator
from http import HTTPStatus

from devkit.verdicts.observation import PageObservation
from devkit.verdicts.rule import RuleMatch, report_problem
from devkit.verdicts.verdict import FindingKind

_PHRASES = {status.value: status.phrase for status in HTTPStatus}


def check_http_error(observation: PageObservation) -> Iterator[RuleMatch]:
    document = observation.document
    if not document.is_new or not document.has_failed:
        return
    if document.status < 400:
        yield report_problem(FindingKind.HTTP, f"{document.url} did not load: {document.error}")
        return
    message = f"{document.status} {_PHRASES.get(document.status, 'Error')}"
    if document.status in (401, 403) and not observation.user:
        message += "; to sign in, add --as EMAIL"
    yield report_problem(FindingKind.HTTP, message, document.server_detail)
