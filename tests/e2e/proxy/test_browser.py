"""How a real browser behaves behind the proxy."""

import gzip

import pytest
from aiohttp import web
from playwright.async_api import expect

from devkit.core.errors import ProjectError

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def test_a_browser_keeps_its_origin_and_cookie_through_a_redirect_and_a_meta_refresh(proxy, page):
    headers = {"Location": f"{proxy.upstream_url}/refresh", "Set-Cookie": "sid=1"}
    proxy.serve_pages(
        {
            "/enter": lambda request: web.Response(status=307, headers=headers),
            "/refresh": f'<!doctype html><meta http-equiv=Refresh content="0;url={proxy.upstream_url}/home?a=é&amp;b">',
            "/home": lambda request: web.Response(text=f"cookie {request.headers.get('Cookie')}"),
        }
    )
    origin = f"http://shop.localhost:{proxy.port}"
    await page.goto(f"{origin}/enter", wait_until="commit")
    await page.wait_for_url("**/home*")
    assert page.url == f"{origin}/home?a=%C3%A9&b"
    await expect(page.locator("body")).to_have_text("cookie sid=1")


async def test_the_page_says_why_as_text_keeps_up_and_reloads_when_the_app_is_back(proxy, page):
    proxy.configure(env={"API_TOKEN": "s3cr3t-s3cr3t"})
    proxy.upstream_error = ProjectError("service-crashed", "web exited: <b>$x</b> s3cr3t-s3cr3t", "devkit ensure")
    proxy.serve_pages({"/": "home", "/orders": "<h1>Orders</h1>"})
    assert (await page.goto(f"{proxy.url}/orders?a=1#b")).status == 502
    await expect(page.locator("pre")).to_have_text(["web exited: <b>$x</b> ***", "devkit ensure"])
    proxy.upstream_error = ProjectError("service-starting", "web is starting", "wait")
    await expect(page.locator("pre")).to_have_text(["web is starting", "wait"])
    proxy.upstream_error = None
    await expect(page.locator("h1")).to_have_text("Orders")
    assert page.url == f"{proxy.url}/orders?a=1#b"


SIGN_IN = "/__dev/log-me-in/admin@example.test"


async def test_a_real_browser_is_signed_in_from_another_site_only_by_a_persons_click(proxy, page):
    proxy.configure('[dev]\nhosts = ["dev.test"]')
    for origin in (proxy.url, f"http://dev.test:{proxy.port}"):
        proxy.serve_pages({"/": f'<a rel=noreferrer href="{origin}{SIGN_IN}?returnTo=/a">link</a>'})
        await page.goto(proxy.upstream_url)
        await page.click("a")
        await expect(page.locator("#message")).to_contain_text("another site")
        await page.click("a")
        await expect(page.locator("body")).to_have_text(f"dashboard: {SIGN_IN}")
        assert page.url.endswith("?returnTo=/a")


APP_SHELL_WORKER = """"use strict";
self.oninstall = () => self.skipWaiting();
self.onactivate = (event) => event.waitUntil(self.clients.claim());
const isStrict = (function () { return !this; })();
self.onfetch = (event) => event.respondWith(new Response(`shell, strict: ${isStrict}`));
// no final line break"""
REGISTER_WORKER = """(type) => new Promise((resolve, reject) => {
  navigator.serviceWorker.oncontrollerchange = () => resolve();
  navigator.serviceWorker.register("/sw.js", { type }).catch(reject);
})"""


async def test_dev_endpoints_bypass_a_worker_that_answers_everything_else(proxy, browser):
    headers = {"Content-Type": "text/javascript", "Content-Encoding": "gzip"}
    no_static_routing = f"{APP_SHELL_WORKER}\ndelete InstallEvent.prototype.addRoutes"
    for worker_type, source in (
        ("classic", APP_SHELL_WORKER),
        ("module", APP_SHELL_WORKER),
        ("classic", no_static_routing),
    ):
        body = gzip.compress(source.encode())
        proxy.serve_pages({"/": "app", "/sw.js": lambda request, body=body: web.Response(body=body, headers=headers)})
        page = await browser.new_page()
        await page.goto(proxy.url)
        await page.evaluate(REGISTER_WORKER, worker_type)
        for path, expected in (
            ("/orders", "shell, strict: true"),
            ("/__dev/log-me-in/ann@example.test?returnTo=/", "dashboard: /__dev/log-me-in/ann@example.test"),
            ("/__dev", "dashboard: /__dev"),
            ("/__devices", "shell, strict: true"),
        ):
            await page.goto(proxy.url + path)
            assert await page.inner_text("body") == expected
        await page.close()
