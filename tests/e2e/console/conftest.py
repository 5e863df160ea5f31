import pytest_asyncio

from devkit.console.capture import ConsoleCapture
from tests.support.proxy_harness import ProxyHarness, launch_chromium


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with launch_chromium() as chromium:
        yield chromium


@pytest_asyncio.fixture(loop_scope="module")
async def proxy(shared_sandbox):
    async with ProxyHarness(shared_sandbox) as harness:
        yield harness


@pytest_asyncio.fixture(loop_scope="module", params=["any browser", "own browser"])
async def page(request, browser, proxy):
    """Both go through the proxy, so a line that both ways reported would show twice."""
    async with await browser.new_context(base_url=proxy.url) as context:
        if request.param == "own browser":
            await ConsoleCapture.attach(context, lambda: proxy.project)
        yield await context.new_page()
