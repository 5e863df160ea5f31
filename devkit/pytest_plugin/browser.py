"""The browser behind the pytest fixtures. It runs in the test's process, since a test needs Playwright's own Page."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from playwright.sync_api import Browser, Error, Playwright, sync_playwright

from devkit.browser import cdp, sandbox
from devkit.browser.certificates import CertificatePolicy
from devkit.browser.executable import build_launch_options
from devkit.browser.options import Site
from devkit.project import Project
from devkit.pytest_plugin.pages import TestPages
from devkit.pytest_plugin.timeouts import limit_call_time


class TestBrowser:
    """Playwright's sync API leaves its event loop marked as running. That stops async tests and Django's ORM, so
    between the fixtures' tests the running loop is unset."""

    __test__ = False

    def __init__(self, project: Project, site: Site, shared_playwright: Playwright | None) -> None:
        self.project = project
        self._site = site
        dev = project.config.dev
        self.default_user = dev.users[0] if dev.login and dev.users else None
        options = build_launch_options(project.context.env)
        self._own_playwright = None if shared_playwright else sync_playwright().start()
        playwright = shared_playwright or self._own_playwright
        assert playwright
        self.browser = self._launch_browser(playwright, options)
        self._certificates = CertificatePolicy(lambda: project)
        cdp.handle_certificate_errors_sync(self.browser, self._certificates.should_ignore_error)
        self._loop = asyncio.get_running_loop()
        self._release_loop()

    def _launch_browser(self, playwright: Playwright, options: dict[str, Any]) -> Browser:
        try:
            return playwright.chromium.launch(**options, chromium_sandbox=sandbox.should_request_sandbox())
        except Error as error:
            if not sandbox.should_retry_without_sandbox(error):
                raise
        browser = playwright.chromium.launch(**options, chromium_sandbox=False)
        self.project.append_log("devkit", sandbox.UNAVAILABLE_MESSAGE)
        return browser

    def _release_loop(self) -> None:
        if self._own_playwright:
            asyncio._set_running_loop(None)

    @contextmanager
    def open_test_pages(self, test_name: str, allow_errors: bool) -> Iterator[TestPages]:
        asyncio._set_running_loop(self._loop)
        with ExitStack() as stack:
            stack.callback(self._release_loop)
            if "DJANGO_ALLOW_ASYNC_UNSAFE" not in os.environ:
                os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"
                stack.callback(os.environ.pop, "DJANGO_ALLOW_ASYNC_UNSAFE", None)
            pages = TestPages(self.browser, self._certificates, self.project, self._site, test_name, allow_errors)
            stack.callback(pages.close)
            yield pages

    def close(self) -> None:
        asyncio._set_running_loop(self._loop)
        with suppress(Error), limit_call_time():
            self.browser.close()
        if self._own_playwright:
            self._own_playwright.stop()
