"""Takes one sample of a tab through the probe, and detects a page that does not respond."""

import asyncio
import time

import msgspec
from playwright.async_api import Error, Frame

from devkit.browser import cdp
from devkit.browser.budgets import BUDGETS
from devkit.browser.probe import PROBE, ProbeSample
from devkit.browser.tab import Tab, start_task
from devkit.verdicts.page_state import Content, PageState

_MAX_CHILD_FRAMES = 20


class PageHungError(Exception):
    """The page's main thread does not respond."""


async def sample_tab(
    tab: Tab, *, timeout_at: float, hang_seconds: float, stall_seconds: float, after_frame: bool
) -> ProbeSample | None:
    """None while the page is between documents. Raises `PageHungError` after `hang_seconds` with no response.

    `stall_seconds` is the stall that preceded the previous sample, which the probe adds to its own deadlines.
    """
    arguments = f"{max(round((timeout_at - time.monotonic()) * 1000), 0)}, {round(stall_seconds * 1000)}"
    try:
        evaluation = await _sample_main_frame(tab, arguments, timeout_at, hang_seconds, after_frame)
    except Error:
        if not tab.chromium.is_alive:
            await tab.chromium.require_responsive()
        return None
    if evaluation is None:
        return None
    if evaluation.has_thrown:  # the page has broken the probe, so its pixels decide whether it is blank
        sample = ProbeSample(PageState(dom_content=Content.GRAPHICS))
    else:
        sample = msgspec.convert(evaluation.value or {}, ProbeSample)
    frames = [frame for frame in tab.page.frames[1:] if frame.url][:_MAX_CHILD_FRAMES]
    for frame_sample in await asyncio.gather(*(_sample_child_frame(tab, frame, arguments) for frame in frames)):
        sample = sample.merge_frame(frame_sample)
    return sample


async def _sample_main_frame(
    tab: Tab, arguments: str, timeout_at: float, hang_seconds: float, after_frame: bool
) -> cdp.Evaluation | None:
    def call_probe(method: str) -> asyncio.Task[cdp.Evaluation]:
        return start_task(tab.call_cdp(cdp.evaluate_expression, f"{PROBE}?.{method}({arguments})"))

    network, silent_since = tab.network, time.monotonic()
    calls = [call_probe("takeSampleWhenIdle" if after_frame else "takeSample")]
    try:
        while True:
            done, _ = await asyncio.wait(calls, timeout=BUDGETS.sample_poll, return_when=asyncio.FIRST_COMPLETED)
            if done:
                return done.pop().result()
            now = time.monotonic()
            # Chromium defers messages during a navigation, and a synchronous XHR blocks the page.
            if network.navigation_request or (network.may_block_page() and now < timeout_at):
                silent_since = now
            if tab.is_crashed or not tab.chromium.is_alive or (network.navigation_request and now >= timeout_at):
                return None
            if now - silent_since > hang_seconds:
                raise PageHungError
            if now - silent_since > BUDGETS.timerless_sample and len(calls) == 1:
                calls.append(call_probe("takeSample"))
    finally:
        for call in calls:
            call.cancel()


async def _sample_child_frame(tab: Tab, frame: Frame, arguments: str) -> ProbeSample:
    call = frame.evaluate(f"innerWidth * innerHeight > 1 && {PROBE}?.takeSample({arguments})")
    return msgspec.convert(await tab.try_call(call, BUDGETS.child_frame_sample) or {}, ProbeSample)
