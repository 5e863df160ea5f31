"""Paints secrets out of a page for the length of a capture. A page is told only of secrets that it already shows."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

from playwright.async_api import Error, Frame
lazy from playwright.sync_api import Page as SyncPage

from devkit.browser.probe import read_page_function
from devkit.browser.tab import Tab
from devkit.core.masking.masker import MASK, Masker

type Target = tuple[str, str]  # the text that must come before a secret, and the secret

_CONTEXT_LENGTH = 20
_MAIN_FRAME_TIMEOUT_SECONDS = 10
_CHILD_FRAME_TIMEOUT_SECONDS = 3  # a frame that is still connecting shows nothing and does not answer
_MAX_ATTEMPTS = 4


def find_targets(text: str, masker: Masker) -> list[Target]:
    """What to paint in a frame that shows `text`. A weak password gets a context, so the same word elsewhere stays."""
    targets = set()
    for start, end in masker.find_spans(text):
        secret = text[start:end]
        context = "" if masker(secret) == MASK else text[max(0, start - _CONTEXT_LENGTH) : start]
        targets.add((context, secret))
    return sorted(targets)


async def capture_redacted(tab: Tab, masker: Masker, take_screenshot: Callable[[], Awaitable[bytes]]) -> bytes:
    """The result of `take_screenshot` with no secret in it. Raises `TimeoutError` if the page cannot be read.

    The text is read while the screenshot is taken, so a page without secrets costs no further round trip.
    """
    for _ in range(_MAX_ATTEMPTS):
        frames = [frame for frame in tab.page.frames if frame.url or not frame.parent_frame]
        reading = asyncio.gather(*(_run_script(tab, frame, None) for frame in frames))
        try:
            png = await take_screenshot()
            texts = dict(zip(frames, await reading, strict=True))
        finally:
            reading.cancel()
        if texts.get(tab.page.main_frame) is None:
            continue  # the page is between documents
        targets = {frame: found for frame, text in texts.items() if text and (found := find_targets(text, masker))}
        if not targets:
            return png
        document = tab.network.document
        try:
            if None not in await asyncio.gather(*(_run_script(tab, *item) for item in targets.items())):
                png = await take_screenshot()
                if tab.network.document is document:
                    return png
        finally:
            await asyncio.gather(*(_run_script(tab, frame, []) for frame in targets))
    raise TimeoutError


async def _run_script(tab: Tab, frame: Frame, targets: list[Target] | None) -> str | None:
    """None if `frame` did not answer."""
    if frame.parent_frame:
        reply = await tab.try_call(frame.evaluate(_build_call(targets)), _CHILD_FRAME_TIMEOUT_SECONDS)
    else:
        reply = await tab.try_call(tab.evaluate(_build_call(targets)), _MAIN_FRAME_TIMEOUT_SECONDS)
    return reply if isinstance(reply, str) else None


def _build_call(targets: list[Target] | None) -> str:
    return f"{read_page_function('redact')}({json.dumps(targets)})"


@contextmanager
def redact_sync_page(page: SyncPage, masker: Masker) -> Iterator[None]:
    """The same for Playwright's sync API, whose `evaluate` has no timeout: the caller sets the deadline."""
    painted = []
    try:
        for frame in page.frames:
            if frame.url and (targets := find_targets(frame.evaluate(_build_call(None)), masker)):
                painted.append(frame)
                frame.evaluate(_build_call(targets))
        yield
    finally:
        for frame in painted:
            with suppress(Error):
                frame.evaluate(_build_call([]))
