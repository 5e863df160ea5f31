"""Records corpus pages in Chromium, for the unit tests to replay: `python -m tests.corpus.record [NAME or GROUP…]`.

With no argument it records every page. A page whose live result contradicts its labels is reported and not saved.
"""

import asyncio
import io
import re
import sys
import tempfile
from contextvars import ContextVar
from unittest.mock import patch

import msgspec

from devkit.browser.loader import CaptureOptions, PageLoader
from devkit.browser.options import Viewport
from devkit.browser.pending_work import list_pending_work
from tests.corpus import CONFIG, PAGES, shows_green
from tests.corpus.recordings import RecordedSample, Recording, load_recordings, save_recordings
from tests.support.browser_harness import BrowserHarness
from tests.support.sandbox import REPO, Sandbox

CONCURRENCY = 4
recorded_samples = ContextVar("recorded_samples")


def record_pending_work(sample):
    pending_work = list_pending_work(sample)
    recorded_samples.get().append(RecordedSample(sample, pending_work))
    return pending_work


def select_samples(samples):
    first_by_kinds = {}
    for recorded in samples[:-1]:
        if recorded.pending_work:
            first_by_kinds.setdefault(frozenset(work.kind for work in recorded.pending_work), recorded)
    return [*first_by_kinds.values(), *samples[-1:]]


def remove_machine_details(recording, ports):
    """Replaces this run's ports and this checkout's path."""
    text = msgspec.json.encode(recording).decode().replace(f"{REPO}/", "")
    text = re.sub(rf"(?<=[a-z\d]):({'|'.join(map(str, ports))})\b", ":2000", text)
    return msgspec.json.decode(text, type=Recording)


async def record_page(harness, page, slots):
    """None if the result contradicts the labels of `page`."""
    recorded_samples.set(samples := [])
    capture = CaptureOptions(full=page.is_full_page)
    loader = PageLoader(
        harness.project, harness.site, timeout=page.timeout, capture=capture, reports_server_errors=False
    )
    async with slots:
        profile = await harness.pool.acquire_profile(harness.project, Viewport())
        tab = await profile.get_first_tab()
        tab.dialog_response = False
        loaded = await loader.load(tab, f"{harness.site.url}/{page.name}")
        await profile.close()
    verdict, screenshot = loader.judge(loaded.observation), loaded.screenshot
    has_warning = bool(verdict.warnings or verdict.dialogs or screenshot.warnings)
    is_green = shows_green(io.BytesIO(screenshot.png))
    if (
        {problem.kind for problem in verdict.problems} != page.problems
        or (not page.problems and has_warning != ("warns" in page.labels))
        or is_green != ("green" in page.labels)
    ):
        print(f"{page.name}: expected {sorted(page.labels)}; green is {is_green}, {verdict}", file=sys.stderr)
        return None
    recording = Recording(
        page.name, page.checksum, loaded.observation, bool(screenshot.warnings), select_samples(samples)
    )
    return remove_machine_details(recording, harness.site.ports)


async def record_pages(app, pages):
    slots = asyncio.Semaphore(CONCURRENCY)
    async with BrowserHarness(app) as harness:
        with patch("devkit.browser.readiness.list_pending_work", record_pending_work):
            return await asyncio.gather(*(record_page(harness, page, slots) for page in pages))


def main(selection):
    if unknown := set(selection) - set(PAGES) - {page.group for page in PAGES.values()}:
        sys.exit(f"no page or group is named {', '.join(sorted(unknown))}")
    pages = [page for page in PAGES.values() if not selection or {page.name, page.group} & set(selection)]
    existing = load_recordings() if selection else {}  # a full run must not need to decode an older format
    with tempfile.TemporaryDirectory() as directory, Sandbox(directory) as sandbox:
        results = asyncio.run(record_pages(sandbox.checkout({"devkit.toml": CONFIG}), pages))
    recorded = {recording.name: recording for recording in results if recording}
    save_recordings(existing | recorded)
    print(f"recorded {len(recorded)} of {len(pages)} pages")
    sys.exit(len(recorded) < len(pages))


if __name__ == "__main__":
    main(sys.argv[1:])
