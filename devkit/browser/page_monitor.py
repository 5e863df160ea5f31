"""What a page's events tell. Nothing here calls the browser, so it serves Playwright's async and sync APIs alike."""

from collections.abc import Callable

from playwright.async_api import Error, Page, Request

from devkit.browser.clock import PageClock
from devkit.browser.network import NetworkMonitor


class PageMonitor:
    def __init__(self, page: Page, get_request_failure: Callable[[Request], str | None]) -> None:
        self.page = page
        self.clock = PageClock()
        self.network = NetworkMonitor(page, self.clock, get_request_failure)
        self.requested_url: str | None = None  # what devkit navigated to in this step
        self.dialogs: list[str] = []
        self.is_crashed = False
        self._has_thrown = False
        page.on("pageerror", self._on_page_error)
        page.on("crash", self._on_crash)

    @property
    def has_load_failure(self) -> bool:
        """Whether something failed in this step that would explain an unfinished page."""
        return self._has_thrown or self.network.has_load_failure

    def reset_for_step(self) -> None:
        self.network.reset_for_step()
        self.requested_url = None
        self._has_thrown = False

    def _on_page_error(self, _: Error) -> None:
        self._has_thrown = True

    def _on_crash(self, _: Page) -> None:
        self.is_crashed = True
