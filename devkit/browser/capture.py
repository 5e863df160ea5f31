"""Screenshots of a tab: the viewport, the whole page, or one element."""

import asyncio
import math
import struct
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from playwright.async_api import Error, FloatRect, JSHandle, Locator, ViewportSize

from devkit.browser import cdp
from devkit.browser.budgets import BUDGETS
from devkit.browser.options import DEFAULT_TIMEOUT_SECONDS
from devkit.browser.probe import PROBE, read_page_function
from devkit.browser.readiness import Readiness, wait_until_ready
from devkit.browser.redaction import capture_redacted
from devkit.browser.selectors import resolve_selector
from devkit.browser.tab import Tab
from devkit.core.errors import UsageError
from devkit.core.masking.masker import Masker
from devkit.image import drawing
from devkit.image.pixels import MAX_PIXELS
from devkit.verdicts.verdict import Finding, FindingKind

MAX_HEIGHT, MAX_WIDTH = 60_000, 8_000
CAPTURE_FAILURE_MESSAGE = "the page could not be captured: it is hung, reloading, crashed or closed"
_MAX_VIEWPORT_HEIGHT = 16_000
# A page that is still growing after the most rounds, or after the least rounds and the seconds, is an endless feed.
_MIN_FEED_ROUNDS, _MAX_FEED_ROUNDS, _MAX_FEED_SECONDS = 5, 30, 4
_VIEWPORT_TIMEOUT_SECONDS = 10
_FULL_PAGE_TIMEOUT_SECONDS = 60
_LOCATOR_TIMEOUT_MS = 5000
_RESTORE_TIMEOUT_SECONDS = 2
_MAX_ATTEMPTS = 4
_NAVIGATION_POLL_SECONDS = 0.3
_FRAME_TIMEOUT_SECONDS = 0.5


@dataclass
class Screenshot:
    png: bytes
    warnings: list[Finding] = field(default_factory=list)
    captured: bool = True  # if False, `png` is a placeholder
    readiness: Readiness | None = None  # of the last wait after scrolling

    @property
    def width(self) -> int:
        return int(struct.unpack_from(">I", self.png, 16)[0])

    @property
    def height(self) -> int:
        return int(struct.unpack_from(">I", self.png, 20)[0])


async def capture_screenshot(
    tab: Tab,
    masker: Masker | None = None,
    *,
    full: bool = False,
    selector: str | Locator | None = None,
    wait_for_selector: bool = False,
    mask: Sequence[Locator] = (),
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
) -> Screenshot:
    """Captures a `tab` that is ready. A page that cannot draw gives a placeholder that says so.

    Secrets are painted out with `masker`, by default the project's, and the elements of `mask` are covered.
    """
    capture = _Capture(tab, masker or tab.get_project().mask, mask, time.monotonic() + timeout)
    capture_timeout = _FULL_PAGE_TIMEOUT_SECONDS if full or selector else _VIEWPORT_TIMEOUT_SECONDS
    if not tab.is_hung:
        try:
            async with asyncio.timeout(timeout + capture_timeout):
                if isinstance(selector, str):
                    selector = await resolve_selector(tab, selector, timeout if wait_for_selector else 0)
                png = await capture.take_png(selector, full)
                return Screenshot(png, capture.warnings, readiness=capture.readiness)
        except TimeoutError, Error:
            await tab.chromium.require_responsive()
    size = _get_viewport_size(tab)
    placeholder = drawing.draw_placeholder(size["width"], size["height"], CAPTURE_FAILURE_MESSAGE)
    warning = Finding(FindingKind.CAPTURE, CAPTURE_FAILURE_MESSAGE)
    return Screenshot(placeholder, [warning], captured=False, readiness=capture.readiness)


async def capture_unredacted_png(
    tab: Tab, clip: FloatRect | None = None, *, scale: float = 1, beyond_viewport: bool = False
) -> bytes:
    """The result may show secrets, so it must not be saved. Raises `TimeoutError` if every attempt fails.

    Chromium fails a capture before a document's first frame, and never answers one that a navigation overtakes.
    """
    for _ in range(_MAX_ATTEMPTS):
        call = tab.call_cdp(cdp.capture_png, clip, scale=scale, beyond_viewport=beyond_viewport)
        task = asyncio.create_task(tab.try_call(call, _FULL_PAGE_TIMEOUT_SECONDS))
        document = tab.network.document
        try:
            while not (await asyncio.wait([task], timeout=_NAVIGATION_POLL_SECONDS))[0]:
                if tab.network.document is not document or tab.is_crashed or not tab.chromium.is_alive:
                    break
            else:
                if png := task.result():
                    return png
        finally:
            task.cancel()
        await tab.try_call(tab.evaluate(f"{PROBE}.waitForFrame()"), _FRAME_TIMEOUT_SECONDS)
    raise TimeoutError


@dataclass
class _Capture:
    """One screenshot in progress."""

    tab: Tab
    masker: Masker
    mask: Sequence[Locator]
    timeout_at: float
    warnings: list[Finding] = field(default_factory=list)
    readiness: Readiness | None = None

    async def take_png(self, target: Locator | None, full: bool) -> bytes:
        if not target and not full:
            return await self._capture_region(None)
        if target and not full and await target.evaluate(read_page_function("reveal"), timeout=_LOCATOR_TIMEOUT_MS):
            await self._wait_until_ready()
            return await self._capture_region(await self._get_element_clip(target))
        async with self._expand_page(target) as page_clip:
            return await self._capture_region(await self._get_element_clip(target) if target else page_clip)

    async def _capture_region(self, clip: FloatRect | None) -> bytes:
        """`clip` is relative to the document; None is the viewport."""
        tab = self.tab
        if tab.emulated_size != tab.page.viewport_size and (clip or tab.emulated_size):
            await self._emulate_viewport()
        left, top, scale, is_in_viewport = 0.0, 0.0, 1.0, True
        if clip or self.mask:
            viewport = await tab.call_cdp(cdp.get_visual_viewport)
            scale = viewport.scale  # a phone zooms out of a page that is too wide
        if clip:
            left, top = clip["x"] - viewport.x, clip["y"] - viewport.y
            fits_width = 0 <= left <= viewport.width + 1 - clip["width"]
            is_in_viewport = fits_width and 0 <= top <= viewport.height + 1 - clip["height"]
        png = await capture_redacted(
            tab, self.masker, lambda: capture_unredacted_png(tab, clip, scale=scale, beyond_viewport=not is_in_viewport)
        )
        boxes = [await element.bounding_box() for locator in self.mask for element in await locator.all()]
        covered_boxes = [
            ((box["x"] - left) * scale, (box["y"] - top) * scale, box["width"] * scale, box["height"] * scale)
            for box in boxes
            if box
        ]
        return await asyncio.to_thread(drawing.cover_boxes, png, covered_boxes) if covered_boxes else png

    async def _emulate_viewport(self, height: int | None = None) -> None:
        """After a clipped capture Chromium restores the screen that this session set, and discards Playwright's."""
        if size := self.tab.page.viewport_size:
            self.tab.emulated_size = size
            await self.tab.call_cdp(
                cdp.set_device_metrics,
                width=size["width"],
                height=height or size["height"],
                screen_height=size["height"],
                is_mobile=self.tab.viewport.mobile,
            )

    @asynccontextmanager
    async def _expand_page(self, target: Locator | None) -> AsyncIterator[FloatRect | None]:
        """Loads and lays out all of the page. Yields its box, or None if the viewport now contains it."""
        tab = self.tab
        create_expander = read_page_function("full_page")
        if target:
            expander = await target.evaluate_handle(create_expander, timeout=_LOCATOR_TIMEOUT_MS)
        else:  # a locator would first install Playwright's large selector script
            expander = await tab.page.evaluate_handle(f"{create_expander}(document.documentElement)")
        try:
            await self._scroll_through_page(expander)
            yield await self._fit_page(expander)
        finally:
            await tab.try_call(self._emulate_viewport(), _RESTORE_TIMEOUT_SECONDS)
            await tab.try_call(expander.evaluate("expander => expander.restore()"), _RESTORE_TIMEOUT_SECONDS)
            await tab.try_call(expander.dispose(), _RESTORE_TIMEOUT_SECONDS)

    async def _scroll_through_page(self, expander: JSHandle) -> None:
        started_at, round_count = None, 0
        while await expander.evaluate("(expander, limit) => expander.scrollThrough(limit)", MAX_HEIGHT):
            round_count += 1
            started_at = started_at or time.monotonic()
            readiness = await self._wait_until_ready()
            if readiness.pending_work or readiness.hung_seconds:
                return
            is_overdue = round_count > _MIN_FEED_ROUNDS and time.monotonic() - started_at > _MAX_FEED_SECONDS
            if is_overdue or round_count > _MAX_FEED_ROUNDS:
                self._add_warning("the page keeps growing as it is scrolled; this is its start")
                return

    async def _fit_page(self, expander: JSHandle) -> FloatRect | None:
        async def measure_page() -> dict[str, int]:
            return dict(await expander.evaluate("expander => expander.measure()"))

        size = await measure_page()
        fits_viewport = (
            size["height"] <= _MAX_VIEWPORT_HEIGHT and size["width"] <= _get_viewport_size(self.tab)["width"]
        )
        # A taller viewport shows app shells, virtual lists and fixed bars as they are designed. It does not help if
        # sections take their height from the viewport's.
        if size["overflow"] and fits_viewport and not self.warnings:
            await self._emulate_viewport(size["height"])
            await self._wait_until_ready()
            if (await measure_page())["overflow"] < 2:
                return None
            await self._emulate_viewport()
        if size["overflow"]:
            await expander.evaluate("expander => expander.expandPanes()")
            await self._wait_until_ready()
            size = await measure_page()
        clip = _build_clip(0, 0, size["width"], size["height"])
        if (clip["width"], clip["height"]) != (size["width"], size["height"]):
            self._add_warning(f"the page is {size['width']}x{size['height']}; the rest is cut off")
        return clip

    async def _get_element_clip(self, target: Locator) -> FloatRect:
        box, (scroll_x, scroll_y) = await asyncio.gather(
            target.bounding_box(timeout=_LOCATOR_TIMEOUT_MS), self.tab.evaluate("[scrollX, scrollY]")
        )
        if not box:
            raise UsageError("no-target", "the element went away before it was captured", "run this again")
        left, top = box["x"] + scroll_x, box["y"] + scroll_y
        x, y = max(math.floor(left), 0), max(math.floor(top), 0)
        return _build_clip(x, y, math.ceil(left + box["width"]) - x, math.ceil(top + box["height"]) - y)

    async def _wait_until_ready(self) -> Readiness:
        timeout = max(self.timeout_at - time.monotonic(), BUDGETS.scrolled_content)
        self.readiness = await wait_until_ready(self.tab, timeout)
        if self.readiness.hung_seconds and self.tab.is_hung:
            raise TimeoutError
        return self.readiness

    def _add_warning(self, message: str) -> None:
        self.warnings.append(Finding(FindingKind.CAPTURE, message))


def _get_viewport_size(tab: Tab) -> ViewportSize:
    return tab.page.viewport_size or {"width": tab.viewport.width, "height": tab.viewport.height}


def _build_clip(x: int, y: int, width: int, height: int) -> FloatRect:
    width = min(max(width, 1), MAX_WIDTH)
    return {"x": x, "y": y, "width": width, "height": min(max(height, 1), MAX_HEIGHT, MAX_PIXELS // width)}
