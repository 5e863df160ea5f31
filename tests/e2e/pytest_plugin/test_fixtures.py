"""The pytest fixtures, in a nested pytest run."""

import json
import re
from pathlib import Path

import pytest

from tests.support.nested_pytest import run_pytest

CONFIG = """
[services.web]
command = "python -u -m http.server $PORT --bind 127.0.0.1"

[dev]
login = { command = "sh login.sh" }
users = ["admin@example.test", "member@example.test"]
"""
LOGIN_OUTPUT = json.dumps({"cookies": {"user": "%s"}, "local_storage": {"token": "t"}})
FILES = {
    "devkit.toml": CONFIG,
    "login.sh": f"printf '{LOGIN_OUTPUT}' ${{DEVKIT_EMAIL%@*}}",
    "index.html": "<title>Home</title>Home",
    "me.html": "<h1 id=h></h1><script>h.textContent = `Hello ${document.cookie.slice(5) || 'visitor'}`</script>",
    "trouble.html": "<button onclick='cart.add()'>Throw</button>",
    "faulty.html": "<h1 style='color: white'>Orders</h1><script src=missing.js></script>"
    "<script>console.error('careful')</script>",
}
TESTS = """
import asyncio, os, pytest

def test_signed_in(devkit_page, devkit_server):
    devkit_page.goto("/me.html")
    assert devkit_page.inner_text("h1") == "Hello admin" and devkit_page.url == devkit_server.url + "/me.html"
    assert devkit_page.evaluate("localStorage.token") == "t"

@pytest.mark.devkit(user=None, viewport="mobile")
def test_two_users(devkit_page, devkit_new_page):
    member = devkit_new_page("member@example.test")
    member.goto("/me.html")
    devkit_page.goto("/me.html")
    assert member.inner_text("h1") == "Hello member" and devkit_page.inner_text("h1") == "Hello visitor"
    assert devkit_page.viewport_size["width"] == 390

def test_no_state_remains():
    asyncio.run(asyncio.sleep(0))
    assert "DJANGO_ALLOW_ASYNC_UNSAFE" not in os.environ

def test_throws(devkit_page):
    devkit_page.goto("/trouble.html")
    devkit_page.click("text=Throw")

@pytest.mark.devkit(allow_errors=True)
class TestLenient:
    @pytest.mark.devkit(user=None)
    def test_may_throw(self, devkit_page):
        test_throws(devkit_page)

@pytest.mark.devkit(veiwport="mobile")
def test_misspelled_option(devkit_page):
    pass

@pytest.fixture
def cart(devkit_page):
    assert devkit_page.goto("/").status == 201

def test_prepares(cart):
    pass

def test_findings_alone_do_not_fail(devkit_page):
    devkit_page.goto("/faulty.html")

def test_asserts(devkit_page):
    devkit_page.goto("/faulty.html")
    assert devkit_page.title() == "Away"
"""


@pytest.fixture(scope="module")
def shop(shared_sandbox):
    return shared_sandbox.checkout(FILES)


def test_a_browser_error_fails_its_test_and_gets_a_report_under_xdist(shop):
    shop.write("test_shop.py", TESTS)
    output = run_pytest(shop, "test_shop.py", "-p", "xdist.plugin", "-n", "2")
    assert "2 failed, 5 passed, 2 errors" in output, output
    assert "no option veiwport; the nearest is viewport" in output
    assert "uncaught browser error: ReferenceError: cart is not defined" in output
    shots = {Path(path) for path in re.findall(r"^screenshot: (\S+)", output, re.M)}
    assert sorted(shot.parent.name.split("-")[1] for shot in shots) == ["asserts", "prepares", "throws"]
    assert all(shot.read_bytes().startswith(b"\x89PNG") for shot in shots)
    assert any("GET /trouble" in shot.with_name("server.log").read_text() for shot in shots)
    assert shop.log().count("Serving HTTP on") == 1
    assert re.search(r"problem: request: GET \S+/missing.js 404", output), output
    assert "problem: blank: the page shows nothing" in output and "warning: console: careful" in output


def test_it_shares_the_playwright_of_another_plugin(shop):
    source = """
import pytest
from playwright.sync_api import sync_playwright

@pytest.fixture(scope="session")
def playwright():
    with sync_playwright() as started:
        yield started

@pytest.mark.devkit(user=None)
def test_ours(devkit_page):
    assert devkit_page.goto("/").ok

def test_theirs(playwright, devkit_server):
    assert playwright.request.new_context().get(devkit_server.url).ok
"""
    output = run_pytest(shop, shop.write("shared/test_both.py", source), "--rootdir", shop.root)
    assert "2 passed" in output, output


def test_a_frozen_browser_does_not_block_the_run(shop):
    source = """
import contextlib, psutil, pytest
from devkit.pytest_plugin import timeouts

def apply_to_processes(processes, action):
    for process in processes:
        with contextlib.suppress(psutil.Error):
            action(process)

@pytest.mark.devkit(user=None)
def test_freezes(devkit_page, devkit_new_page):
    timeouts.CALL_TIMEOUT_SECONDS = 0.2
    browser_processes = [one for driver in psutil.Process().children() for one in driver.children(recursive=True)]
    apply_to_processes(browser_processes, psutil.Process.suspend)
    try:
        with pytest.raises(Exception, match="gave no answer"):
            devkit_new_page()
    finally:
        timeouts.CALL_TIMEOUT_SECONDS = 30
        apply_to_processes(browser_processes, psutil.Process.resume)
"""
    output = run_pytest(shop, shop.write("frozen/test_frozen.py", source), "--rootdir", shop.root)
    assert "1 passed" in output, output


def test_a_project_that_does_not_use_it_is_left_alone(sandbox):
    source = """
import sys
from importlib.metadata import entry_points

def test_plain():
    assert entry_points(group="pytest11")["devkit"].value == "devkit.pytest_plugin"
    loaded = {name for name in sys.modules if name.startswith(("devkit", "playwright"))}
    assert loaded == {"devkit", "devkit.pytest_plugin"}

def test_asks_for_a_server(devkit_server):
    pass
"""
    plain = sandbox.checkout({"test_plain.py": source}, git=False)
    output = run_pytest(plain)
    assert "1 passed, 1 error" in output and "error[no-project]" in output, output
    assert {path.name for path in plain.root.iterdir()} <= {"test_plain.py", "__pycache__"}
