"""Samples a tab until `list_pending_work` is empty, or until the timeout."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from devkit.browser.budgets import BUDGETS, HANG_FRACTION
from devkit.browser.pending_work import ReadinessSample, list_active_work, list_pending_work
from devkit.browser.probe import PageActivity, ProbeSample
from devkit.browser.sampling import PageHungError, sample_tab
from devkit.browser.tab import Tab
from devkit.verdicts.observation import PendingWork
from devkit.verdicts.page_state import PageState

_MAX_LOAD_COUNT = 15  # more documents in one wait are a reload loop
_MAX_CONFIRMATION_ATTEMPTS = 3  # for a page whose content changes between every two samples
_STOP_LOADING_TIMEOUT_SECONDS = 2

# Takes a screenshot of a page that seems ready, and returns whether its pixels are blank.
type PixelCheck = Callable[[PageState], Awaitable[bool]]


@dataclass(frozen=True)
class Readiness:
    """How a wait ended."""

    page: PageState
    activity: PageActivity
    pending_work: tuple[PendingWork, ...] = ()
    hung_seconds: float = 0
    is_stable: bool = False  # nothing has happened since the last pixel check


async def wait_until_ready(tab: Tab, timeout: float, check_pixels: PixelCheck | None = None) -> Readiness:
    """A page is ready at two samples in a row with no pending work, and no request started or ended between them.

    The samples are a frame apart. `check_pixels` takes a frame, so it runs in place of that wait. After `Tab.goto`,
    `timeout` counts from the start of the navigation.
    """
    started_at, tab.navigation_started_at = tab.navigation_started_at or time.monotonic(), None
    readiness = await _ReadinessWait(tab, started_at, timeout, check_pixels).run()
    if readiness.hung_seconds or readiness.pending_work or tab.is_crashed or tab.page.is_closed():
        await tab.chromium.require_responsive()
    if readiness.hung_seconds:
        await tab.interrupt_script()
    elif tab.network.navigation_request or (readiness.pending_work and readiness.activity.is_render_blocked):
        await tab.stop_loading(_STOP_LOADING_TIMEOUT_SECONDS)  # a loading page cannot be captured
    return readiness


class _ReadinessWait:
    def __init__(self, tab: Tab, started_at: float, timeout: float, check_pixels: PixelCheck | None) -> None:
        self._tab = tab
        self._timeout_at = started_at + timeout
        self._hang_seconds = max(timeout * HANG_FRACTION, BUDGETS.min_hang)
        self._check_pixels = check_pixels
        self._probe = ProbeSample()
        self._pending_work: list[PendingWork] = []
        self._stall_seconds = 0.0
        self._confirmation_count = 0
        self._last_active_at = tab.clock.get_time()
        self._indicator_seen_at: float | None = None

    async def run(self) -> Readiness:
        is_stable, hung_seconds = False, 0.0
        try:
            with self._tab.clock.track_stalls(self._timeout_at):
                is_stable = await self._sample_until_stable()
        except PageHungError:
            hung_seconds = self._hang_seconds
        return Readiness(self._probe.page, self._probe.activity, tuple(self._pending_work), hung_seconds, is_stable)

    async def _sample_until_stable(self) -> bool:
        tab, network = self._tab, self._tab.network
        while not tab.page.is_closed() and not tab.is_crashed:
            await self._wait_for_requests()
            if await self._confirm_ready():
                return True
            if time.monotonic() >= self._timeout_at or (self._pending_work and network.load_count > _MAX_LOAD_COUNT):
                break
            if self._pending_work and not self._probe.activity.tasks and not network.expects_event():
                await asyncio.sleep(BUDGETS.sample_pause)
        return False

    async def _wait_for_requests(self) -> None:
        network = self._tab.network
        with suppress(TimeoutError):
            async with asyncio.timeout(min(BUDGETS.request_wait, self._timeout_at - time.monotonic())):
                while network.expects_event():
                    network.changed.clear()
                    await network.changed.wait()

    async def _confirm_ready(self) -> bool:
        network = self._tab.network
        request_event_count = network.request_event_count
        await self._take_sample(after_frame=True)
        if self._pending_work or network.request_event_count != request_event_count:
            return False
        change_count = self._probe.activity.content_change_count
        has_blank_pixels = bool(self._check_pixels and await self._check_pixels(self._probe.page))
        await self._take_sample(after_frame=not self._check_pixels, has_blank_pixels=has_blank_pixels)
        if self._pending_work or network.request_event_count != request_event_count:
            return False
        self._confirmation_count += 1
        is_unchanged = self._probe.activity.content_change_count == change_count
        return is_unchanged or self._confirmation_count >= _MAX_CONFIRMATION_ATTEMPTS

    async def _take_sample(self, *, after_frame: bool, has_blank_pixels: bool = False) -> None:
        tab = self._tab
        sampled_at = tab.clock.get_time()
        probe = await sample_tab(
            tab,
            timeout_at=self._timeout_at,
            hang_seconds=self._hang_seconds,
            stall_seconds=self._stall_seconds,
            after_frame=after_frame,
        )
        self._stall_seconds = tab.clock.record_sample()
        if probe:
            self._probe = probe
            tab.network.end_unread_fetches(probe.activity, sampled_at)
        if has_blank_pixels:
            self._probe = replace(self._probe, page=replace(self._probe.page, has_blank_pixels=True))
        now, page = tab.clock.get_time(), self._probe.page
        # Set only once, or an indicator that appears again and again would be awaited for ever.
        if self._indicator_seen_at is None and page.indicator and page.has_text:
            self._indicator_seen_at = now
        sample = ReadinessSample(
            page=page,
            activity=self._probe.activity,
            network=tab.network.take_sample(),
            remaining_seconds=self._timeout_at - time.monotonic(),
            indicator_seconds=0 if self._indicator_seen_at is None else now - self._indicator_seen_at,
            idle_seconds=now - self._last_active_at,
            is_between_documents=probe is None,
            has_load_failure=tab.has_load_failure,
        )
        if list_active_work(sample):
            self._last_active_at = now
        self._pending_work = list_pending_work(sample)
