"""Framework starters behind the real daemon."""

import asyncio
import re
import shutil
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.async_api import expect

from devkit.console.capture import ConsoleCapture
from devkit.project import Project
from tests.support import starters
from tests.support.proxy_harness import PRIVATE_TARGETS, send_request, wait_until_async

pytestmark = pytest.mark.asyncio(loop_scope="module")


@asynccontextmanager
async def open_page(browser, app, url, uses_capture=False):
    with app.acting():
        project = Project.load()
    async with await browser.new_context(ignore_https_errors=True) as context:
        context.set_default_timeout(120_000)
        if uses_capture:
            await ConsoleCapture.attach(context, lambda: project)
        page = await context.new_page()
        await page.goto(url)
        yield page


def edit_file(app, path, old, new, above=""):
    text = (app.root / path).read_text()
    assert old in text
    app.write(path, above + text.replace(old, new))


def find_source_line(app, path, text):
    return f"{path}:{(app.root / path).read_text().partition(text)[0].count(chr(10)) + 1}"


async def assert_failure_logged_once_at_its_source(app, page, path):
    """The page's Fail button warns, then throws."""
    start = len(app.log())
    await page.get_by_role("button", name="Fail").click()
    await wait_until_async(lambda: "Uncaught Error: the click failed" in app.log()[start:], 60)
    # The framework's own forwarding would have gone out by the next frame, and been printed before this answer.
    await page.evaluate(
        "new Promise((done) => setTimeout(done, 300)).then(() => fetch('/favicon.svg', {cache: 'reload'}))"
    )
    log = app.log()[start:]
    assert (log.count("about to fail"), log.count("the click failed")) == (1, 1), log
    assert re.search(rf"\[browser\] warn: about to fail .*\({find_source_line(app, path, 'console.warn')}\)", log), log
    assert re.search(rf"\[browser\] +at .*{find_source_line(app, path, 'throw new')}:\d+", log), log


async def assert_log_is_not_served(app, url):
    connection = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
    for target in PRIVATE_TARGETS:
        assert (await send_request(connection, "/package.json"))[0] == 200  # Vite serves the checkout's files
        status, _, body = await send_request(connection, target.format(root=app.root), "Sec-Fetch-Dest: script")
        assert (status, b"door-private-path" in body) == (403, True), target
    connection[1].close()


async def test_vite_reloads_hot_and_its_stacks_name_source_files(sandbox, browser):
    app = starters.checkout(sandbox, "vite")
    url = app.json("ensure", env={"AI_AGENT": "test"})["url"]  # which turns Vite's own forwarding on
    await assert_log_is_not_served(app, url)
    async with open_page(browser, app, url) as page:
        await page.get_by_role("button", name="Count is 0").click()
        await wait_until_async(lambda: "[vite] connected" in app.log())
        fail = "<button onClick={() => {\nconsole.warn('about to fail', 1)\nthrow new Error('the click failed')}}>"
        edit_file(app, "src/App.tsx", "</h1>", f"</h1>{fail}Fail</button>")
        await assert_failure_logged_once_at_its_source(app, page, "src/App.tsx")
        await expect(page.get_by_role("button", name="Count is 1")).to_be_visible()
    async with open_page(browser, app, url, uses_capture=True) as page:
        await assert_failure_logged_once_at_its_source(app, page, "src/App.tsx")


async def test_next_hydrates_runs_server_actions_reloads_hot_and_names_source_files(sandbox, browser):
    app = starters.checkout(sandbox, "next")
    shutil.copytree(Path(__file__).parent / "next_pages", app.root / "app/try")
    url = app.json("ensure")["url"]
    async with open_page(browser, app, f"{url}/try") as page:
        await page.wait_for_selector("[data-hydrated]")
        await page.get_by_role("button", name="Count 0").click()
        await page.get_by_role("textbox").fill("visitor")
        await page.get_by_role("button", name="Greet").click()
        await expect(page.locator("output")).to_have_text("visitor")
        assert "[browser] error" not in app.log()
        assert set(re.findall(r"\[(\w+)\].*rendered on the server", app.log())) == {"web"}
        edit_file(app, "app/try/counter.js", "Count {count}", "Total {count}", above="// moves every line\n\n")
        await expect(page.get_by_role("button", name="Total 1")).to_be_visible()
        await assert_failure_logged_once_at_its_source(app, page, "app/try/counter.js")
        # Turbopack answers each write to the log with this line.
        assert "[Fast Refresh] done" not in app.log()
    async with open_page(browser, app, f"{url}/try", uses_capture=True) as page:
        await page.wait_for_selector("[data-hydrated]")
        await assert_failure_logged_once_at_its_source(app, page, "app/try/counter.js")


@pytest.fixture
def django(sandbox):
    app = starters.checkout(sandbox, "django")
    script = (
        "from django.core.management import call_command; call_command('migrate', verbosity=0);"
        "User.objects.create_superuser('admin', password='pass')"
    )
    subprocess.run([sys.executable, "manage.py", "shell", "-c", script], cwd=app.root, check=True)
    return app


async def test_djangos_csrf_check_passes_and_a_page_waits_out_a_crash(django, browser):
    service = '[services.web]\ncommand = "python manage.py runserver --noreload $PORT"'
    for scheme, config, key in (("http", service, "named_url"), ("https", f"https = true\n{service}", "url")):
        django.write("devkit.toml", config)
        url = django.json("ensure")[key]
        assert url.startswith(f"{scheme}://")
        async with open_page(browser, django, f"{url}/admin/") as page:
            await page.get_by_label("Username").fill("admin")
            await page.get_by_label("Password", exact=False).first.fill("pass")
            await page.get_by_role("button", name="Log in").click()
            assert (await page.title()).startswith("Site administration")
    edit_file(django, "starter/settings.py", "DEBUG = True", "DEBUG = Tru")
    django.run("restart", status=1)
    async with open_page(browser, django, f"{url}/admin/") as page:
        await expect(page.locator("#message")).to_contain_text("NameError")
        edit_file(django, "starter/settings.py", "DEBUG = Tru", "DEBUG = True")
        django.run("ensure")
        await expect(page.get_by_label("Username")).to_be_visible()
