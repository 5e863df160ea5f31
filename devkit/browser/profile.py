"""A browser context: cookies, storage and cache that no other shot or session shares."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from playwright.async_api import BrowserContext, Error, Page

from devkit.browser.chromium import Chromium
from devkit.browser.options import Viewport
from devkit.browser.probe import build_init_script
from devkit.browser.tab import Tab
from devkit.console.capture import ConsoleCapture
from devkit.project import Project

_CLOSE_TIMEOUT_SECONDS = 30


class BrowserProfile:
    def __init__(
        self,
        chromium: Chromium,
        context: BrowserContext,
        console: ConsoleCapture,
        viewport: Viewport,
        get_project: Callable[[], Project],
    ) -> None:
        self.context = context
        self.on_close: Callable[[], None] = lambda: None
        self._create_tab: Callable[[Page], Tab] = lambda page: Tab(page, chromium, console, viewport, get_project)
        self._chromium = chromium
        self._tabs: dict[Page, Tab] = {}
        context.on("page", self._on_page)

    @classmethod
    async def create(
        cls, chromium: Chromium, get_project: Callable[[], Project], viewport: Viewport, **options: Any
    ) -> BrowserProfile:
        context = await chromium.browser.new_context(**{**viewport.build_context_options(), **options})
        console, _ = await asyncio.gather(
            ConsoleCapture.attach(context, get_project, chromium.get_request_failure),
            context.add_init_script(build_init_script()),
        )
        profile = cls(chromium, context, console, viewport, get_project)
        await profile.new_tab()
        return profile

    @property
    def is_lost(self) -> bool:
        return not self._chromium.is_alive

    @property
    def tabs(self) -> list[Tab]:
        return [self.get_tab_for_page(page) for page in self.context.pages]

    def get_tab_for_page(self, page: Page) -> Tab:
        if page not in self._tabs:
            self._tabs = {known: tab for known, tab in self._tabs.items() if not known.is_closed()}
            self._tabs[page] = self._create_tab(page)
        return self._tabs[page]

    async def get_first_tab(self) -> Tab:
        return self.tabs[0] if self.tabs else await self.new_tab()

    async def new_tab(self) -> Tab:
        tab = self.get_tab_for_page(await self.context.new_page())
        await tab.get_cdp_session()
        return tab

    async def check_browser_responsive(self) -> None:
        await self._chromium.require_responsive()

    async def close(self) -> None:
        on_close, self.on_close = self.on_close, lambda: None
        try:
            if not self.is_lost:
                with suppress(Error, TimeoutError):
                    await asyncio.wait_for(self.context.close(), _CLOSE_TIMEOUT_SECONDS)
        finally:
            on_close()

    def _on_page(self, page: Page) -> None:
        self.get_tab_for_page(page)
