import aiohttp
import pytest

from tests.support.proxy_harness import ProxyHarness


@pytest.fixture
async def proxy(shared_sandbox):
    async with ProxyHarness(shared_sandbox) as harness:
        yield harness


@pytest.fixture
async def client(proxy):
    async with aiohttp.ClientSession(proxy.url, connector=aiohttp.TCPConnector(ssl=False)) as session:
        yield session
