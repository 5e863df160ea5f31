"""Corpus pages in Chromium: a few that cover each page script and waiting mechanism, and on request all of them.

`tests/unit/verdicts/test_corpus.py` replays the recordings of every page.
"""

import asyncio
from contextlib import contextmanager

import pytest
from msgspec import to_builtins
from msgspec.structs import force_setattr
from PIL import Image

from devkit.browser.budgets import BUDGETS
from devkit.browser.probe import build_init_script
from tests.corpus import PAGES, shows_green
from tests.support.browser_harness import BrowserHarness

# Each of these ends by an event that the wait must not miss. They load with the budgets below raised, so that a slow
# machine cannot use a budget up before the event.
FINITE_PAGES = [
    *("after-chain", "after-streamed-body", "after-image", "after-slow-redirect", "after-refresh", "unread-response"),
    *("after-steps", "after-typing", "after-count-up", "after-foreign-frame", "after-loading-timer"),
    *("after-socket", "after-event", "after-worker", "after-shared-worker", "after-service-worker"),
    *("after-database", "after-slices", "after-shadow-fade", "after-smooth-scroll", "toast-with-countdown"),
    *("after-slow-socket", "after-first-route", "only-canvas", "only-shadow", "below-the-fold", "apologises"),
    *("own-globals", "broken-builtins", "sandboxed", "dialogs", "throws-in-worker", "stylesheet-is-a-page"),
    *(
        "server-error",
        "api-error",
        "api-error-unlogged",
        "vite-overlay",
        "router-error-screen",
        "router-sends-to-login",
    ),
]
RAISED_BUDGETS = ("request", "reply", "browser_task", "refresh_grace", "growing_loop", "animating_loop", "idle_loop")
# Each of these ends when a budget is used up, which a slow machine only delays.
ENDLESS_PAGES = ["long-poll", "tight-poll", "growing-stream", "game-loop", "white-on-white", "spinner-under-a-menu"]
STUCK_PAGES = ["spinner-for-ever", "server-never-answers", "endless-loop"]
FULL_PAGES = ["hero", "app-shell", "loads-on-scroll", "endless-feed", "very-tall"]


@contextmanager
def raise_budgets():
    def set_budgets(values):
        for name, seconds in values.items():
            force_setattr(BUDGETS, name, seconds)
        build_init_script.cache_clear()

    originals = {name: getattr(BUDGETS, name) for name in RAISED_BUDGETS}
    set_budgets(dict.fromkeys(RAISED_BUDGETS, 40))
    try:
        yield
    finally:
        set_budgets(originals)


async def take_shots(harness, names):
    first_page = PAGES[names[0]]
    result = await harness.take_shots(*names, timeout=first_page.timeout, full=first_page.is_full_page)
    return dict(zip(names, to_builtins(result.shots), strict=True))


@pytest.fixture(scope="module")
def shots(app):
    async def take_batches(*batches):
        shots = {}
        async with BrowserHarness(app) as harness:
            for names in batches:
                shots |= await take_shots(harness, names)
        return shots

    with raise_budgets():
        finite_shots = asyncio.run(take_batches(FINITE_PAGES, FULL_PAGES))
    return finite_shots | asyncio.run(take_batches(ENDLESS_PAGES, STUCK_PAGES))


def assert_matches_labels(app, shot, page):
    assert {problem["kind"] for problem in shot["problems"]} == page.problems, (page.name, shot)
    if not page.problems:
        assert bool(shot["warnings"]) == ("warns" in page.labels), (page.name, shot)
    assert shows_green(app.root / shot["path"]) == ("green" in page.labels), page.name


def join_messages(findings):
    return "\n".join(finding["message"] for finding in findings)


@pytest.mark.parametrize("name", FINITE_PAGES + ENDLESS_PAGES + STUCK_PAGES + FULL_PAGES)
def test_verdict_and_screenshot(app, shots, name):
    assert_matches_labels(app, shots[name], PAGES[name])


@pytest.mark.opt_in
@pytest.mark.parametrize("group", sorted({page.group for page in PAGES.values()}))
def test_every_page_through_the_command_line(app, group, subtests):
    pages = [page for page in PAGES.values() if page.group == group]
    flags = ["--timeout", pages[0].timeout, *(["--full"] if pages[0].is_full_page else [])]
    result = app.json("shot", *(page.name for page in pages), *flags, status=None, timeout=280)
    for page, shot in zip(pages, result["shots"], strict=True):
        with subtests.test(page.name):
            assert_matches_labels(app, shot, page)


def test_concurrent_shots_each_get_their_own_traceback(shots):
    document, request = (join_messages(shots[name]["problems"]) for name in ("server-error", "api-error"))
    assert "KeyError: 'report'" in document and "'orders'" not in document
    assert "KeyError: 'orders'" in request and "'report'" not in request
    assert join_messages(shots["api-error-unlogged"]["problems"]).endswith("\nout of stock")


def test_dialogs_and_a_truncated_feed_are_warnings(shots):
    dialogs = 'alert("Hello") accepted\nconfirm("Delete everything?") dismissed'
    assert dialogs in join_messages(shots["dialogs"]["warnings"])
    assert "keeps growing" in join_messages(shots["endless-feed"]["warnings"])


def test_a_hung_page_is_still_captured(shots):
    assert shots["endless-loop"]["warnings"] == []


def test_a_full_capture_keeps_sections_the_height_of_the_viewport(app, shots):
    with Image.open(app.root / shots["hero"]["path"]) as image:
        assert image.size == (1280, 720 + 2000 + 50)
        assert (image.getpixel((900, 719))[:3], image.getpixel((900, 720))[:3]) == ((0, 0, 128), (255, 255, 255))


def test_a_very_tall_page_is_also_saved_as_readable_tiles(app, shots):
    shot = shots["very-tall"]
    assert shot["height"] == 20_000
    heights = []
    for tile in shot["tiles"]:
        with Image.open(app.root / tile) as image:
            heights.append(image.height)
    assert max(heights) <= 2000 and sum(heights) >= 20_000
    assert shows_green(app.root / shot["tiles"][-1])
