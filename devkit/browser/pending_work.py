"""Decides from one sample what a page is still waiting for. All of it is pure, so recorded samples replay."""

import re
from collections.abc import Iterator

from msgspec import Struct

from devkit.browser.budgets import BUDGETS
from devkit.browser.probe import PageActivity
from devkit.verdicts.observation import CODE_RESOURCE_TYPES, PendingWork, WorkKind
from devkit.verdicts.page_state import Confidence, PageState

# Code that a dev server compiles on demand. However slow, a request for it is not a long poll.
_COMPILED_CODE_URL = re.compile(r"/_next/|/_nuxt/|/node_modules/|/@(vite|fs|id)|\.(tsx?|jsx|vue|svelte)\b")
_REFRESH_WITH_URL = re.compile(r"\s*(\d+)[\d.]*\s*[;,]\s*\S")  # a refresh without a URL reloads the page for ever


class RequestSample(Struct, frozen=True, omit_defaults=True):
    """An open request."""

    description: str
    resource_type: str
    is_within_budget: bool = True
    is_stream: bool = False
    is_poll_round: bool = False


class NetworkSample(Struct, frozen=True, omit_defaults=True):
    requests: tuple[RequestSample, ...] = ()
    navigation: str = ""  # the main frame's request, until it has a response
    refresh_header: str = ""
    document_age: float | None = None  # seconds since the document's response
    polled_url: str = ""
    has_failed_data_request: bool = False


class ReadinessSample(Struct, frozen=True, omit_defaults=True):
    page: PageState
    activity: PageActivity
    network: NetworkSample
    remaining_seconds: float  # until the timeout
    indicator_seconds: float = 0  # since a loading indicator first appeared beside text
    idle_seconds: float = 0  # since `list_active_work` last returned anything
    is_between_documents: bool = False  # `page` and `activity` are then those of the previous sample
    has_load_failure: bool = False


def list_pending_work(sample: ReadinessSample) -> list[PendingWork]:
    """The page is ready when this is empty."""
    return list_active_work(sample) or _list_loading_blockers(sample)


def list_active_work(sample: ReadinessSample) -> list[PendingWork]:
    """The work that is awaited on every page."""
    network = sample.network
    if network.navigation:
        work = [PendingWork(WorkKind.REQUEST, network.navigation)]
    else:
        work = [_describe_request(request) for request in network.requests if request.is_within_budget]
        if _is_refresh_due(sample):
            work.append(PendingWork(WorkKind.NAVIGATION, "a redirect"))
    work += [PendingWork(WorkKind.TASK, task) for task in sample.activity.tasks]
    work += [_describe_request(request) for request in network.requests if _is_overdue_code(request, sample)]
    if not work and sample.is_between_documents:
        return [PendingWork(WorkKind.NAVIGATION, "a navigation")]
    return work


def _describe_request(request: RequestSample) -> PendingWork:
    return PendingWork(WorkKind.REQUEST, request.description)


def _is_refresh_due(sample: ReadinessSample) -> bool:
    refresh = _REFRESH_WITH_URL.match(sample.activity.meta_refresh or sample.network.refresh_header)
    if not refresh or sample.network.document_age is None:
        return False
    delay = float(refresh[1])
    is_followed = delay <= BUDGETS.refresh_delay or (sample.page.is_blank and delay < sample.remaining_seconds)
    return is_followed and sample.network.document_age < delay + BUDGETS.refresh_grace


def _is_overdue_code(request: RequestSample, sample: ReadinessSample) -> bool:
    if request.is_within_budget or request.resource_type not in CODE_RESOURCE_TYPES:
        return False
    return sample.activity.is_render_blocked or bool(_COMPILED_CODE_URL.search(request.description))


def _list_loading_blockers(sample: ReadinessSample) -> list[PendingWork]:
    """The further work that is awaited on a page that is blank or has a loading indicator."""
    page = sample.page
    if sample.has_load_failure:
        if sample.activity.has_hot_reload and not page.overlay and sample.idle_seconds < BUDGETS.error_overlay:
            return [PendingWork(WorkKind.ERROR_OVERLAY, "the error screen")]
        return []
    if page.overlay or not (page.is_blank or page.indicator):
        return []
    is_empty = page.is_blank or page.shows_only_indicator
    is_unfinished = page.is_unfinished(sample.network.has_failed_data_request)
    is_indicator_new = sample.indicator_seconds < BUDGETS.ambiguous_indicator
    work = _list_slow_requests(sample, is_empty)
    if page.is_loading or is_unfinished or not page.has_text or is_indicator_new:
        work += _list_update_sources(sample)
    if sample.activity.loop and (is_empty or (page.is_loading and is_indicator_new)):
        work.append(PendingWork(WorkKind.LOOP, sample.activity.loop))
    budget = BUDGETS.unfinished_page if is_unfinished else BUDGETS.unexplained_indicator
    if not work and (is_empty or page.is_loading) and sample.idle_seconds < budget:
        return [PendingWork(WorkKind.CONTENT, "content")]
    return work


def _list_overdue_requests(sample: ReadinessSample) -> list[RequestSample]:
    """A font or an image does not replace a loading indicator, but it can fill a blank page."""
    return [
        request
        for request in sample.network.requests
        if not request.is_within_budget and (sample.page.is_blank or request.resource_type not in ("font", "image"))
    ]


def _list_slow_requests(sample: ReadinessSample, is_empty: bool) -> list[PendingWork]:
    if sample.page.confidence is Confidence.LOW:
        return []
    # A poll usually has a round open, which is no more evidence than the poll itself.
    includes_poll_rounds = (sample.page.is_loading or is_empty) and not sample.network.polled_url
    return [
        _describe_request(request)
        for request in _list_overdue_requests(sample)
        if not request.is_stream and (includes_poll_rounds or not request.is_poll_round)
    ]


def _list_update_sources(sample: ReadinessSample) -> Iterator[PendingWork]:
    """What could update the page at an unknown time."""
    if sample.activity.timer:
        yield PendingWork(WorkKind.TIMER, sample.activity.timer)
    yield from (_describe_request(request) for request in _list_overdue_requests(sample) if request.is_stream)
    if sample.activity.stream:
        yield PendingWork(WorkKind.STREAM, sample.activity.stream)
    if sample.network.polled_url:
        yield PendingWork(WorkKind.POLL, f"polls of {sample.network.polled_url}")
