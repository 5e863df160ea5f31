"""One monitored page of the daemon's browser, and the calls that devkit makes to it."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Concatenate
from urllib.parse import urldefrag

from playwright.async_api import CDPSession, Dialog, Error, Page, ViewportSize

from devkit.browser import cdp
from devkit.browser.chromium import Chromium
from devkit.browser.network import Document
from devkit.browser.options import DEFAULT_TIMEOUT_SECONDS, Viewport
from devkit.browser.page_monitor import PageMonitor
from devkit.browser.probe import PROBE
from devkit.console.capture import ConsoleCapture
from devkit.core.log import reader
from devkit.project import Project

_MAX_DIALOGS = 20
_MAX_DIALOG_LENGTH = 200
_INTERRUPT_TIMEOUT_SECONDS = 3
_SUBSCRIBE_TIMEOUT_SECONDS = 1


@dataclass(frozen=True)
class Checkpoint:
    """An observation covers the log after `log_cursor`, and the response of any document other than `document`."""

    log_cursor: reader.Cursor
    document: Document | None


class Tab(PageMonitor):
    def __init__(
        self,
        page: Page,
        chromium: Chromium,
        console: ConsoleCapture,
        viewport: Viewport,
        get_project: Callable[[], Project],
    ) -> None:
        super().__init__(page, chromium.get_request_failure)
        self.chromium = chromium
        self.console = console
        self.viewport = viewport
        self.get_project = get_project
        self.dialog_response: bool | str = True  # whether to accept a dialog, or the text for a prompt
        self.navigation_started_at: float | None = None  # set by `goto`; the next wait's timeout counts from it
        self.emulated_size: ViewportSize | None = None  # the screen size that this tab's own CDP session has set
        self._is_frozen = False
        self._session = start_task(cdp.open_page_session(page))
        page.on("dialog", self._on_dialog)

    @property
    def is_hung(self) -> bool:
        """Whether the page is unusable: it crashed, or `interrupt_script` did not free it."""
        return self.is_crashed or self._is_frozen

    def create_checkpoint(self, log_cursor: reader.Cursor | None = None) -> Checkpoint:
        """Starts a new step. `log_cursor` defaults to the end of the log."""
        self.reset_for_step()
        return Checkpoint(log_cursor or reader.get_end_cursor(self.get_project().log_path), self.network.document)

    async def get_cdp_session(self) -> CDPSession:
        return await asyncio.shield(self._session)

    async def call_cdp[**P, T](
        self, function: Callable[Concatenate[CDPSession, P], Awaitable[T]], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Calls a `function` of the `cdp` module with this tab's session."""
        return await function(await self.get_cdp_session(), *args, **kwargs)

    async def try_call[T](self, call: Awaitable[T], seconds: float) -> T | None:
        """The result of `call`, or None if the page is hung for `seconds`, closed or between documents."""
        try:
            return await asyncio.wait_for(call, seconds)
        except TimeoutError, Error:
            return None

    async def goto(self, url: str, timeout: float = DEFAULT_TIMEOUT_SECONDS) -> None:
        """Returns when the response starts. A failure is left for the verdict to report."""
        self.requested_url, self.navigation_started_at = url, time.monotonic()
        previous_document = self.network.document
        error = await self.try_call(self.call_cdp(cdp.navigate, url), timeout)
        if error and self.network.document is previous_document:  # refused before any request was made
            self.network.document = Document(url, error=error)

    async def goto_new_document(self, url: str, timeout: float) -> None:
        """As `goto`, but also loads a new document if `url` differs from the current URL only in its fragment."""
        if "#" not in url or urldefrag(url).url != urldefrag(self.page.url).url:
            await self.goto(url, timeout)
            return
        self.requested_url, self.navigation_started_at = url, time.monotonic()
        await self.try_call(self.evaluate(f"history.replaceState(null, '', {json.dumps(url)})"), timeout)
        await self.try_call(self.page.reload(wait_until="commit", timeout=0), timeout)

    async def evaluate(self, expression: str) -> Any:
        """Takes one round trip, whereas Playwright's `evaluate` first installs its scripts in each new document."""
        return (await self.call_cdp(cdp.evaluate_expression, expression)).value

    async def stop_loading(self, timeout: float) -> None:
        await self.try_call(self.call_cdp(cdp.stop_loading), timeout)

    async def get_history(self) -> tuple[list[str], int]:
        """The URLs of the history entries, and the index of the current one."""
        return await self.call_cdp(cdp.get_navigation_history)

    async def on_window_open(self, callback: Callable[[str], None]) -> None:
        """`callback` gets the URL of each window that the page asks for, before Playwright reports the new page."""
        await self.try_call(self.call_cdp(cdp.subscribe_to_window_open, callback), _SUBSCRIBE_TIMEOUT_SECONDS)

    async def interrupt_script(self) -> None:
        """Terminates the script that blocks the page, so that the page can be captured and used again."""
        await self.try_call(self.call_cdp(cdp.terminate_execution), _INTERRUPT_TIMEOUT_SECONDS)
        next_frame = self.evaluate(f"{PROBE}.waitForFrame().then(() => true)")
        self._is_frozen = not await self.try_call(next_frame, _INTERRUPT_TIMEOUT_SECONDS)

    async def close(self) -> None:
        await cdp.close_page(self.page)

    async def _on_dialog(self, dialog: Dialog) -> None:
        is_accepted = self.dialog_response is not False or dialog.type in ("alert", "beforeunload")
        if len(self.dialogs) < _MAX_DIALOGS:
            message = json.dumps(self.get_project().mask(dialog.message)[:_MAX_DIALOG_LENGTH], ensure_ascii=False)
            self.dialogs.append(f"{dialog.type}({message}) {'accepted' if is_accepted else 'dismissed'}")
        text = self.dialog_response if isinstance(self.dialog_response, str) else dialog.default_value
        with suppress(Error):
            await (dialog.accept(text) if is_accepted else dialog.dismiss())


def start_task[T](call: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """A task whose failure asyncio does not log if nothing awaits it, as when its page has closed."""
    task = asyncio.create_task(call)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    return task
