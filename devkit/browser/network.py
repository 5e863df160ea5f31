"""Tracks a page's requests: which are open, which are still within their budget, and which failed.

It only handles events and never calls the browser, so it also works on a page of Playwright's sync API.
"""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

from playwright.async_api import Error, Frame, Page, Request, Response

from devkit.browser.budgets import BUDGETS
from devkit.browser.clock import Deadline, PageClock
from devkit.browser.pending_work import NetworkSample, RequestSample
from devkit.browser.probe import PageActivity
from devkit.browser.request_series import PollDetector, SeriesMember
from devkit.verdicts.observation import ABORTED, CODE_RESOURCE_TYPES, MistypedResource, OpenRequest

_MAX_CONNECTIONS_PER_HOST = 6
_MAX_ERROR_RESPONSES = 20
_IGNORED_TYPES = {"eventsource", "websocket", "media", "ping", "beacon", "prefetch", "cspviolationreport", "manifest"}
_DATA_TYPES = ("fetch", "xhr")
_STREAM_CONTENT_TYPES = ("text/event-stream", "multipart/x-mixed-replace")
_HOT_RELOAD_POLL = re.compile(r"/(livereload/\d+/\d+$|browser-sync/socket\.io/)")


@dataclass
class PendingRequest:
    """Times are page times."""

    description: str
    resource_type: str
    frame: Frame | None
    started_at: float
    deadline: Deadline | None  # None for a round of a poll, which is not awaited
    series_member: SeriesMember | None = None
    headers_received_at: float | None = None  # only for a fetch
    is_stream: bool = False
    is_reported: bool = False  # needs no further warning that it is still open


@dataclass
class Document:
    url: str
    status: int = 0
    error: str = ""
    refresh_header: str = ""
    received_at: float | None = None


class NetworkMonitor:
    def __init__(self, page: Page, clock: PageClock, get_failure: Callable[[Request], str | None]) -> None:
        self.changed = asyncio.Event()
        self.request_event_count = 0  # incremented when an awaited request starts or ends
        self.document: Document | None = None
        self.navigation_request: Request | None = None  # the main frame's, until it has a response
        self.load_count = 0
        self.has_failed_data_request = False
        self.error_responses: dict[str, Response] = {}  # by URL
        self._page = page
        self._clock = clock
        self._get_failure = get_failure
        self._requests: dict[Request, PendingRequest] = {}
        self._polls = PollDetector()
        self._committed_document: Document | None = None
        self._has_same_origin_failure = False
        self._queue_advanced_at = 0.0
        self._mistyped_resources: list[MistypedResource] = []
        page.on("request", self._on_request)
        page.on("response", self._on_response)
        page.on("requestfinished", self._end_request)
        page.on("requestfailed", self._on_request_failed)
        page.on("framedetached", self._on_frame_detached)

    @property
    def has_load_failure(self) -> bool:
        """Whether the document failed, or its origin answered with a 5xx or without a script or stylesheet."""
        document = self.document
        return self._has_same_origin_failure or bool(document and (document.status >= 400 or document.error))

    def take_sample(self) -> NetworkSample:
        now, navigation, document = self._clock.get_time(), self.navigation_request, self.document or Document("")
        return NetworkSample(
            requests=tuple(
                RequestSample(
                    pending.description,
                    pending.resource_type,
                    is_within_budget=self._is_within_budget(pending),
                    is_stream=pending.is_stream,
                    is_poll_round=pending.deadline is None,
                )
                for pending in self._requests.values()
            ),
            navigation=f"{navigation.method} {navigation.url}" if navigation else "",
            refresh_header=document.refresh_header,
            document_age=None if document.received_at is None else now - document.received_at,
            polled_url=self._polls.find_polled_url(now),
            has_failed_data_request=self.has_failed_data_request,
        )

    def expects_event(self) -> bool:
        """Whether an awaited request is certain to cause another event. An answered fetch may never report its end."""
        return any(
            pending.headers_received_at is None and self._is_within_budget(pending)
            for pending in self._requests.values()
        )

    def may_block_page(self) -> bool:
        """Whether an XHR, which may be synchronous, is open. Page time pauses while one blocks, so it is not used."""
        wall_time = self._clock.get_wall_time()
        return any(
            pending.resource_type == "xhr" and pending.deadline and wall_time < pending.deadline.wall_time
            for pending in self._requests.values()
        )

    def end_unread_fetches(self, activity: PageActivity, sampled_at: float) -> None:
        """Ends each fetch that was answered before `sampled_at` and whose body no script reads."""
        for request, pending in list(self._requests.items()):
            is_answered = pending.headers_received_at is not None and pending.headers_received_at < sampled_at
            is_unread = is_answered and request.url not in activity.urls_being_read
            if is_unread or request.url in activity.shared_worker_urls:
                self._end_request(request)

    def drain_open_requests(self) -> list[OpenRequest]:
        """The requests that have outlasted their budget. Each is returned once."""
        open_requests = []
        for pending in self._requests.values():
            if not pending.is_reported and not self._is_within_budget(pending):
                pending.is_reported = True
                open_requests.append(OpenRequest(pending.description, pending.resource_type, BUDGETS.request))
        return open_requests

    def drain_mistyped_resources(self) -> list[MistypedResource]:
        resources, self._mistyped_resources = self._mistyped_resources, []
        return resources

    def reset_for_step(self) -> None:
        """After user input, a repeated request is new work, unless it is a known long poll."""
        self.load_count = 0
        self.has_failed_data_request = self._has_same_origin_failure = False
        self.error_responses.clear()
        self._polls.keep_only_long_polls()

    def _is_within_budget(self, pending: PendingRequest) -> bool:
        return pending.deadline is not None and not self._clock.has_passed(pending.deadline)

    def _on_request(self, request: Request) -> None:
        resource_type, url = request.resource_type, request.url
        if resource_type in _IGNORED_TYPES or not url.startswith("http") or _HOT_RELOAD_POLL.search(url):
            return
        try:
            frame = request.frame
        except Error:  # a service worker's request, or a popup's first
            frame = None
        now, deadline = self._clock.get_time(), self._clock.create_deadline(BUDGETS.request)
        pending = PendingRequest(f"{request.method} {url}", resource_type, frame, now, deadline)
        if resource_type == "document" and frame is self._page.main_frame:
            self.navigation_request, self.document = request, Document(url)
            if not request.redirected_from:
                self.load_count += 1
            self._polls.clear()
            self.has_failed_data_request = False
        elif resource_type not in (*CODE_RESOURCE_TYPES, "font") or "?" in url:
            pending.series_member = self._polls.add_request(request.method, url, request.post_data_buffer or b"", now)
            if pending.series_member.is_poll_round:
                pending.deadline, pending.is_reported = None, True
        self._requests[request] = pending
        self._notify_change(pending)

    def _on_response(self, response: Response) -> None:
        if response.request is self.navigation_request and self.document:
            self._record_document_response(self.document, response)
        if not (pending := self._requests.get(response.request)):
            return
        if pending.resource_type == "fetch":
            pending.headers_received_at = self._clock.get_time()
        self.changed.set()
        content_type = response.headers.get("content-type", "")
        self._record_failure(response, pending.resource_type, content_type)
        if content_type.startswith(_STREAM_CONTENT_TYPES):
            pending.is_stream = pending.is_reported = True
            if pending.deadline:
                pending.deadline = min(pending.deadline, self._clock.create_deadline(BUDGETS.stream_start))
        elif pending.resource_type == "document" and response.status not in (204, *range(300, 400)):
            self._drop_requests_before(pending)

    def _record_document_response(self, document: Document, response: Response) -> None:
        document.status, document.refresh_header = response.status, response.headers.get("refresh", "")
        document.received_at = self._clock.get_time()
        self.navigation_request = None
        if response.status in (204, 205):  # the browser keeps the current document
            self.document = self._committed_document or document
        elif response.status // 100 != 3:
            self._committed_document = document

    def _record_failure(self, response: Response, resource_type: str, content_type: str) -> None:
        url, status, is_code = response.request.url, response.status, resource_type in CODE_RESOURCE_TYPES
        if status >= 400 and resource_type in _DATA_TYPES:
            self.has_failed_data_request = True
        if is_code and status == 200 and content_type.startswith("text/html"):
            self._mistyped_resources.append(MistypedResource(url, resource_type))
        if status >= 500 or (is_code and status >= 400):
            if self.document and urlsplit(url)[:2] == urlsplit(self.document.url)[:2]:
                self._has_same_origin_failure = True
            if len(self.error_responses) < _MAX_ERROR_RESPONSES:
                self.error_responses[url] = response

    def _drop_requests_before(self, document: PendingRequest) -> None:
        """Chromium does not always report the end of the requests of the document that `document` replaces."""
        for request, pending in list(self._requests.items()):
            if pending is document:  # the dictionary is in order of start
                break
            if document.frame in (pending.frame, self._page.main_frame):
                del self._requests[request]

    def _on_request_failed(self, request: Request) -> None:
        failure = self._get_failure(request)
        if request is self.navigation_request and self.document:
            self.document.error = failure or "failed"
            self.navigation_request = None
        if request.resource_type in _DATA_TYPES and failure != ABORTED:
            self.has_failed_data_request = True
        self._end_request(request)

    def _on_frame_detached(self, frame: Frame) -> None:
        for request in [request for request, pending in self._requests.items() if pending.frame is frame]:
            self._end_request(request)

    def _end_request(self, request: Request) -> None:
        if not (pending := self._requests.pop(request, None)):
            return
        if len(self._requests) >= _MAX_CONNECTIONS_PER_HOST and self._is_within_budget(pending):
            self._extend_queued_requests(pending)
        if pending.series_member:
            pending.series_member.record_end(self._clock.get_time(), pending.is_reported)
        self._notify_change(pending)

    def _extend_queued_requests(self, ended: PendingRequest) -> None:
        """Requests that were queued behind `ended` may only now be sent, so their budget restarts."""
        now = self._clock.get_time()
        if now - self._queue_advanced_at <= BUDGETS.queue_interval:
            return
        self._queue_advanced_at = now
        for pending in self._requests.values():
            may_be_queued = not pending.is_stream and pending.started_at < ended.started_at + BUDGETS.queue_window
            if may_be_queued and self._is_within_budget(pending):
                pending.deadline = self._clock.create_deadline(BUDGETS.request)

    def _notify_change(self, pending: PendingRequest) -> None:
        if pending.deadline:
            self.request_event_count += 1
        self.changed.set()
