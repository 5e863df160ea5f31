"""The page loader on a tab that outlives one load, as `browser` and `prove` use it."""

from dataclasses import replace
from urllib.parse import quote

import pytest
import pytest_asyncio

from devkit.browser.capture import capture_screenshot
from devkit.browser.loader import CaptureOptions, PageLoader
from devkit.browser.options import parse_viewport
from devkit.image.drawing import decode_png
from tests.corpus import GREEN
from tests.support.browser_harness import BrowserHarness

pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def harness(app):
    async with BrowserHarness(app) as harness:
        yield harness


@pytest_asyncio.fixture(loop_scope="module")
async def tab(harness):
    profile = await harness.pool.acquire_profile(harness.project, parse_viewport("mobile"))
    yield await profile.get_first_tab()
    await profile.close()


@pytest.fixture
def loader(harness):
    return PageLoader(harness.project, harness.site, timeout=60)


def build_page_url(loader, html):
    return f"{loader.site.url}/data?type=text/html&body={quote(html, safe='')}"


def list_problem_kinds(loader, page):
    return [problem.kind for problem in loader.judge(page.observation).problems]


async def test_each_step_is_reported_once_and_a_full_capture_restores_the_page(loader, tab):
    checkpoint = tab.create_checkpoint()

    async def take_step(action, timeout=60):
        nonlocal checkpoint
        await action
        page = await replace(loader, timeout=timeout).observe(tab, checkpoint)
        checkpoint = page.next_checkpoint
        return list_problem_kinds(loader, page)

    assert await take_step(tab.goto(f"{loader.site.url}/shell-with-hero", 60)) == []
    state = "[innerWidth, innerHeight, screen.width, main.scrollTop, ...[...document.all].map((e) => e.style.cssText)]"
    original_state = await tab.page.evaluate(f"main.scrollTop = 40, {state}")
    image = decode_png((await capture_screenshot(tab, full=True)).png)
    assert image.width == 390 and GREEN in {color[:3] for _, color in image.getcolors(1 << 24)}
    assert await tab.page.evaluate(state) == original_state
    assert (await capture_screenshot(tab)).height == 844

    assert await take_step(tab.page.evaluate("void setTimeout(() => missing(), 300)")) == ["exception"]
    assert await take_step(tab.page.evaluate("fetch('/fail/click').then(() => {})")) == ["request"]
    assert await take_step(tab.page.evaluate("void setTimeout(() => { for (;;); })"), 1) == ["hung"]
    assert await take_step(tab.page.evaluate("1")) == []


async def test_a_load_checks_the_pixels_and_a_later_step_does_not(loader, tab):
    page = await loader.load(tab, f"{loader.site.url}/white-on-white")
    assert list_problem_kinds(loader, page) == ["blank"] and page.screenshot is None
    assert not (await loader.observe(tab, page.next_checkpoint)).observation.page.has_blank_pixels


async def test_a_module_that_vite_refuses_while_bundling_is_loaded_again(loader, tab):
    page = await loader.load(tab, build_page_url(loader, "<h1>App</h1><script type=module src=/once/vite></script>"))
    assert list_problem_kinds(loader, page) == []


async def test_a_renewed_sign_in_loads_a_new_document_once_even_under_a_hash_router(loader, tab):
    html = "<h1>App</h1><script>if (!localStorage.token) location.hash = '/login'</script>"
    rejections = []

    async def renew_login(is_rejected):
        rejections.append(is_rejected)
        await tab.evaluate("localStorage.token = 't'")
        return True

    page = await loader.load(tab, f"{build_page_url(loader, html)}#/orders", renew_login=renew_login)
    assert rejections == [True]
    assert list_problem_kinds(loader, page) == [] and page.observation.url.endswith("#/orders")


async def test_a_server_error_is_reported_by_the_next_observation_only(loader, tab):
    page = await loader.load(tab, f"{loader.site.url}/one-word")
    loader.project.append_log("worker", "ERROR the queue is full")
    page = await loader.observe(tab, page.next_checkpoint)
    [warning] = loader.judge(page.observation).warnings
    assert str(warning) == "server: [worker] logged\n  ERROR the queue is full"
    assert (await loader.observe(tab, page.next_checkpoint)).observation.server_errors is None


async def test_a_shot_warns_of_a_server_error_unless_other_shots_share_the_log(harness):
    [shot] = (await harness.take_shots("log/ERROR first")).shots
    assert [str(warning) for warning in shot.warnings] == ["server: [web] logged\n  ERROR first"]
    assert [shot.warnings for shot in (await harness.take_shots("log/ERROR second", "one-word")).shots] == [[], []]


async def test_a_toast_fades_in_although_its_animation_outlasts_the_timeout(loader, tab):
    page = await replace(loader, timeout=18, capture=CaptureOptions()).load(tab, f"{loader.site.url}/flash-message")
    assert GREEN in {color[:3] for _, color in decode_png(page.screenshot.png).getcolors(1 << 24)}
