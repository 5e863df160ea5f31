"""Sign-ins as devkit's own browser uses them."""

import itertools
import shutil

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright

import devkit
from devkit.auth.login_cache import LoginCache
from devkit.browser.cdp import close_page
from devkit.browser.executable import build_launch_options
from devkit.core.errors import ProjectError
from devkit.project import Project
from tests.support.cookie_client import ADMIN, MEMBER, CookieClient
from tests.support.sandbox import REPO

pytestmark = pytest.mark.asyncio(loop_scope="module")
APP_ENDPOINTS = """
import { createServer } from "node:http";
createServer((request, response) => {
  const url = new URL(request.url, "http://x"), back = url.searchParams.get("returnTo") ?? "/";
  const email = url.pathname.match(/^\\/__dev\\/log-me-in\\/(.*)/)?.[1], html = { "content-type": "text/html" };
  if (email?.startsWith("admin"))
    response.writeHead(302, { "set-cookie": `who=${email}; Path=/`, location: back }).end();
  else if (email?.startsWith("member"))
    response.writeHead(200, html).end(`<script>localStorage.who = "${email}"; location = "${back}"</script>`);
  else if (email) response.writeHead(404).end("never heard of them");
  else response.writeHead(200, html).end("<body><script>document.write(localStorage.who ?? document.cookie)</script>");
}).listen(process.env.PORT, "127.0.0.1");
"""


@pytest.fixture(scope="module")
def node(shared_sandbox):
    return shared_sandbox.checkout(copy=REPO / "templates/login", name="node")


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser(shared_sandbox):
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(**build_launch_options(shared_sandbox.env))


def start_app(app):
    with app.acting():
        return Project.load(), devkit.ensure().url


async def load_page(browser, logins, project, url, email, route=None):
    """Load `url` as a shot does. Returns the page's text and whether the sign-in was renewed."""
    async with await browser.new_context() as context:
        page = await context.new_page()
        if route:
            await page.route("**", route)
        login = await logins.sign_in(context, project, email, url)
        response = await page.goto(url)
        if renewed := await login.renew_if_expired(response.status == 401):
            await page.goto(url)
            await login.record_page()
            assert not await login.renew_if_expired(True)
        return await page.inner_text("body"), renewed


async def test_a_sign_in_is_reused_and_renewed_once_the_server_has_lost_it(browser, node):
    logins, (project, url) = LoginCache(close_page=close_page), start_app(node)
    for email in (ADMIN, MEMBER, ADMIN):
        assert await load_page(browser, logins, project, url, email) == (f"Signed in as {email}", False)
    assert len(list(node.root.glob(".sessions/*"))) == 2
    shutil.rmtree(node.root / ".sessions")
    assert await load_page(browser, logins, project, url, ADMIN) == (f"Signed in as {ADMIN}", True)


@pytest.mark.parametrize(
    ("member_text", "anonymous_text"),
    [("Hello, Ada", "Hello, stranger"), ("Guest list", "Guest pass"), ("Sign out (12)", "Sign out (3)")],
)
async def test_a_sign_in_that_a_public_page_ignores_is_renewed(browser, node, member_text, anonymous_text):
    logins, (project, url) = LoginCache(close_page=close_page), start_app(node)

    async def serve_public_page(route):
        is_signed_in = (await route.fetch()).ok
        await route.fulfill(content_type="text/html", body=member_text if is_signed_in else anonymous_text)

    async def load_public_page():
        return await load_page(browser, logins, project, url, ADMIN, serve_public_page)

    assert [await load_public_page(), await load_public_page()] == [(member_text, False)] * 2
    for _ in range(2):
        shutil.rmtree(node.root / ".sessions")
        assert await load_public_page() == (member_text, True)
    assert await load_public_page() == (member_text, False)


async def test_a_page_that_gives_no_evidence_gets_a_new_session_before_it_loads(browser, node):
    logins, (project, url) = LoginCache(close_page=close_page), start_app(node)
    counter = itertools.count()

    async def serve_changing_page(route):
        await route.fulfill(content_type="text/html", body=f"{(await route.fetch()).status} at {next(counter)}")

    assert await load_page(browser, logins, project, url, ADMIN, serve_changing_page) == ("200 at 0", False)
    assert await load_page(browser, logins, project, url, ADMIN, serve_changing_page) == ("200 at 2", True)
    shutil.rmtree(node.root / ".sessions")
    assert await load_page(browser, logins, project, url, ADMIN, serve_changing_page) == ("200 at 3", False)
    shutil.rmtree(node.root / ".sessions")
    assert await load_page(browser, logins, project, f"{url}/unseen", ADMIN) == (f"Signed in as {ADMIN}", False)


async def test_a_context_steps_up_and_signs_out(browser, node):
    logins, (project, url) = LoginCache(close_page=close_page), start_app(node)
    async with await browser.new_context() as context:
        await logins.sign_in(context, project, ADMIN, url, fresh=True)
        assert (await context.request.get(f"{url}/billing")).status == 403
        await context.request.get(f"{url}/__dev/sudo")
        assert (await context.request.get(f"{url}/billing")).status == 200
        copy = CookieClient(url, {cookie["name"]: cookie["value"] for cookie in await context.cookies()})
        await context.request.get(f"{url}/__dev/log-me-out")
        assert await context.cookies() == []
        copy.get("/", 401)


async def test_an_app_with_its_own_endpoints_and_no_proxy(browser, shared_sandbox):
    config = 'front = false\n[services.web]\ncommand = "node app.mjs"\n[dev]\nlogin = "app"'
    app = shared_sandbox.checkout({"devkit.toml": config, "app.mjs": APP_ENDPOINTS}, name="own")
    logins, (project, url) = LoginCache(close_page=close_page), start_app(app)
    for _ in range(2):
        assert await load_page(browser, logins, project, url, ADMIN) == (f"who={ADMIN}", False)
        assert await load_page(browser, logins, project, url, MEMBER) == (MEMBER, False)
    assert app.log().count("signed in as") == 2
    with pytest.raises(ProjectError, match="404: never heard of them"):
        await load_page(browser, logins, project, url, "nobody@example.test")
    app.run("preflight", "--as", ADMIN)
    assert "never heard of them" in app.run("preflight", "--as", "nobody@example.test", status=1).stdout
