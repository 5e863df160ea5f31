"""A newly opened page has little content besides the app's own error text."""

from collections.abc import Iterator

from devkit.verdicts.observation import PageObservation
from devkit.verdicts.rule import RuleMatch, report_warning
from devkit.verdicts.verdict import FindingKind


def check_error_message(observation: PageObservation) -> Iterator[RuleMatch]:
    page = observation.page
    if not observation.is_closed and observation.requested_url and page.error_message and page.is_sparse:
        yield report_warning(FindingKind.MESSAGE, f'the page says "{page.error_message}"')
