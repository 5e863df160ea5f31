import pytest_asyncio

from tests.support.proxy_harness import ProxyHarness, launch_chromium


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with launch_chromium("--host-resolver-rules=MAP dev.test 127.0.0.1") as chromium:
        yield chromium


@pytest_asyncio.fixture(loop_scope="module")
async def proxy(shared_sandbox):
    async with ProxyHarness(shared_sandbox) as harness:
        yield harness


@pytest_asyncio.fixture(loop_scope="module")
async def page(browser, proxy):
    async with await browser.new_context() as context:
        yield await context.new_page()
