"""Assembles a `PageObservation` from what was recorded about a page."""

from collections.abc import Callable, Sequence
from urllib.parse import urlsplit

from devkit.browser.network import Document
from devkit.browser.options import Site
from devkit.browser.page_monitor import PageMonitor
from devkit.browser.readiness import Readiness
from devkit.console.entry import ConsoleEntry
from devkit.verdicts.observation import DocumentResponse, FailedRequest, PageObservation


def build_observation(
    monitor: PageMonitor,
    readiness: Readiness,
    entries: Sequence[ConsoleEntry],
    *,
    site: Site,
    user: str | None,
    mask: Callable[[str], str],
    previous_document: Document | None = None,
) -> PageObservation:
    """Drains `monitor`, so that the next observation does not repeat this one. `entries` are masked by `mask`."""
    page, network = monitor.page, monitor.network
    document = network.document or Document(page.url)
    url = page.url if document.status and page.url.startswith("http") else document.url
    origin = urlsplit(monitor.requested_url or url)[:2]

    def is_first_party(request_url: str) -> bool:
        return site.owns_url(request_url) or urlsplit(request_url)[:2] == origin

    failed_requests = [
        FailedRequest(
            request.url, entry.text, request.resource, request.status, request.error, is_first_party(request.url)
        )
        for entry in entries
        if (request := entry.request) and not (request.resource == "document" and request.url == mask(document.url))
    ]
    dialogs, monitor.dialogs = monitor.dialogs, []
    return PageObservation(
        url=url,
        document=DocumentResponse(
            document.url,
            document.status,
            document.error,
            is_new=document is not previous_document,
            is_first_party=is_first_party(document.url),
        ),
        page=readiness.page,
        requested_url=monitor.requested_url,
        user=user,
        exceptions=tuple(entry.text for entry in entries if entry.kind == "exception"),
        console_errors=tuple(entry.text for entry in entries if entry.kind == "console" and entry.level == "error"),
        dialogs=tuple(dialogs),
        failed_requests=tuple(failed_requests),
        mistyped_resources=tuple(
            resource for resource in network.drain_mistyped_resources() if is_first_party(resource.url)
        ),
        open_requests=tuple(network.drain_open_requests()),
        has_failed_data_request=network.has_failed_data_request,
        has_load_failure=monitor.has_load_failure,
        pending_work=readiness.pending_work,
        is_stable=readiness.is_stable,
        load_count=network.load_count,
        hung_seconds=readiness.hung_seconds,
        is_crashed=monitor.is_crashed,
        is_closed=page.is_closed(),
    )
