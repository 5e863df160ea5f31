"""One named browser context: its login, its tabs, and what its steps have reported."""

import asyncio
import re
from collections import deque
from weakref import WeakKeyDictionary, WeakSet

from playwright.async_api import Download, Page, StorageState

from devkit.auth.scope import LoginScope
from devkit.automation.dom import FrameDom, RefCounter
from devkit.automation.locator import poll
from devkit.automation.session_records import SessionRecord
from devkit.automation.step_masking import StepMasker
from devkit.browser.options import Site
from devkit.browser.profile import BrowserProfile
from devkit.browser.tab import Checkpoint, Tab
from devkit.core.errors import ProjectError
from devkit.core.masking.masker import Masker
from devkit.verdicts.verdict import Finding

_STORAGE_TIMEOUT_SECONDS = 15
_MAX_ERRORS = 50
_MAX_SNAPSHOTS = 6


class Session:
    def __init__(self, profile: BrowserProfile, tab: Tab, record: SessionRecord, site: Site) -> None:
        self.profile = profile
        self.tab = tab
        self.checkpoint = tab.create_checkpoint()
        self.user = record.user
        self.viewport = record.view
        self.refs = RefCounter(record.next_ref)
        self.site = site
        self.login_scope = LoginScope()
        self.proxy_url = ""
        self.saved_record: SessionRecord | None = None
        self.typed_secrets: set[str] = set()
        self.errors: deque[Finding] = deque(maxlen=_MAX_ERRORS)
        self.downloads: list[Download] = []

        # What earlier steps reported
        self.url = ""
        self.reported_tab = tab
        self.last_reported: WeakKeyDictionary[Tab, tuple[str, list[str]]] = WeakKeyDictionary()  # URL and snapshot
        self.snapshots: deque[list[str]] = deque([[]], maxlen=_MAX_SNAPSHOTS)  # the older ones explain a stale ref
        self.transient_lines: list[str] = []  # those that appeared and disappeared during the last action

        self._known_tabs = [tab]
        self._pending_window_count = 0  # windows that a page has requested and Playwright has not yet reported
        self._subscribed_tabs: WeakSet[Tab] = WeakSet()
        tab.page.on("download", self._on_download)
        profile.context.on("page", self._on_page)

    async def subscribe_to_popups(self) -> None:
        """Playwright reports a new tab only once its document arrives, which may be after the step has ended."""
        if (tab := self.tab) not in self._subscribed_tabs:
            self._subscribed_tabs.add(tab)
            await tab.on_window_open(self._on_window_open)

    async def wait_for_popups(self, timeout: float) -> None:
        async for _ in poll(timeout):
            if not self._pending_window_count:
                break
        self._pending_window_count = 0

    def _on_window_open(self, url: str) -> None:
        if re.match(r"https?:|about:|blob:|$", url):
            self._pending_window_count += 1

    def _on_page(self, page: Page) -> None:
        self._pending_window_count = max(self._pending_window_count - 1, 0)
        page.on("download", self._on_download)

    def _on_download(self, download: Download) -> None:
        self._pending_window_count = max(self._pending_window_count - 1, 0)
        self.downloads.append(download)

    @property
    def dom(self) -> FrameDom:
        return FrameDom(self.tab.page.main_frame, self.refs)

    def to_record(self) -> SessionRecord:
        """The record outlives `typed_secrets`, so a password that a form put in the query is masked."""
        address, separator, query = self.url.partition("?")
        url = address + separator + StepMasker(Masker(), self.typed_secrets)(query)
        return SessionRecord(url=url, base=self.proxy_url, user=self.user, view=self.viewport, next_ref=self.refs.next)

    async def list_context_state(self) -> list[str]:
        """Describe the state that cannot move to a new browser context."""
        state = [f"the tab {tab.page.url[:200]}" for tab in self.profile.tabs if tab is not self.tab]
        if await self.tab.try_call(self.tab.evaluate("sessionStorage.length"), 1):
            state.append("what was in sessionStorage")
        return state

    async def read_storage_state(self) -> StorageState:
        """Playwright reads the storage with a script in each page, and has no timeout for a frozen one."""
        try:
            return await asyncio.wait_for(self.profile.context.storage_state(indexed_db=True), _STORAGE_TIMEOUT_SECONDS)
        except TimeoutError:
            message = f"a tab did not give up its storage in {_STORAGE_TIMEOUT_SECONDS} s"
            raise ProjectError("page-busy", message, "devkit browser tabs, and close the one with no answer") from None

    async def close(self) -> None:
        await self.profile.close()

    def add_snapshot(self, snapshot: list[str]) -> None:
        if snapshot != self.snapshots[-1]:
            self.snapshots.append(snapshot)

    def switch_to_tab(self, tab: Tab) -> None:
        """The next verdict of a tab that was never judged also covers its document's response."""
        document = tab.network.document if tab in self._known_tabs else None
        self.tab = tab
        self.checkpoint = Checkpoint(self.checkpoint.log_cursor, document)
        self._known_tabs = list(self.profile.tabs)

    async def follow_tabs(self) -> str | None:
        """Switch to a tab that the page opened, or away from one that closed. Returns a note if it switched."""
        tabs = self.profile.tabs
        new_tabs = [tab for tab in tabs if tab not in self._known_tabs]
        if not new_tabs and self.tab in tabs:
            self._known_tabs = list(tabs)
            return None
        self.switch_to_tab((new_tabs or tabs or [await self.profile.new_tab()])[-1])
        cause = "a new tab opened" if new_tabs else "the tab closed"
        return f"{cause}; now on tab {self._known_tabs.index(self.tab) + 1}"
