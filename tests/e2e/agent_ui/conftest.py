"""One checkout, page, worker, model and browser serve all the tests of the page."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from devkit.browser.executable import build_launch_options
from tests.support.builder_harness import start_builder

expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def builder(tmp_path_factory):
    with start_builder(tmp_path_factory.mktemp("builder")) as harness:
        yield harness


@pytest.fixture(scope="package")
def browser(builder):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(**build_launch_options(builder.app.sandbox.env))


@pytest.fixture
def page(browser):
    """Fails the test if a script throws, the CSP blocks something, or a request leaves loopback."""
    with browser.new_context(viewport={"width": 1360, "height": 860}) as context:
        errors = []
        context.on("weberror", lambda error: errors.append(error.error))
        context.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
        context.on(
            "request", lambda request: urlsplit(request.url).hostname == "127.0.0.1" or errors.append(request.url)
        )
        context.set_default_timeout(60_000)
        yield context.new_page()
        assert errors == []
