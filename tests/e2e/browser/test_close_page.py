from devkit.browser.cdp import close_page
from tests.support.proxy_harness import launch_chromium

REDIRECT_LOOP = "<script>location = '/?' + Math.random()</script>"


async def test_a_page_closes_while_it_is_navigating():
    """Playwright's own `close` never returns for about half of these pages."""
    async with launch_chromium() as browser:
        context = await browser.new_context()
        await context.route("**", lambda route: route.fulfill(content_type="text/html", body=REDIRECT_LOOP))
        for _ in range(6):
            page = await context.new_page()
            await page.goto("http://localhost/", wait_until="commit")
            await close_page(page)
            assert page.is_closed()
        await context.unroute_all(behavior="ignoreErrors")
