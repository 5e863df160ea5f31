"""Captures the console of a Playwright context, so that devkit's browser does not need the proxy.

Console calls come from the page script, which formats them at call time. Exceptions and requests come from the browser,
which also sees workers and other origins, and knows which errors the page handled.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable
from weakref import WeakKeyDictionary

import msgspec
lazy from playwright.async_api import BrowserContext, ConsoleMessage, Error, Page, Request, Response, WebError

from devkit.console import script
from devkit.console.console_logger import SOURCE_MAP_TIMEOUT_SECONDS, ConsoleLogger
from devkit.console.entry import ConsoleEntry, ConsoleReport, LogLevel, RequestFailure
from devkit.project import Project

_REPORT_PREFIX = "\u2063devkit"  # as in console_transport.js
_MAX_BUFFERED_ENTRIES = 500
# A failed request has its own event, and the script that a sandbox blocks may be devkit's.
_IGNORED_PREFIXES = ("Failed to load resource", "Blocked script execution in")
_LEVELS: dict[str, LogLevel] = {
    "debug": "debug",
    "info": "info",
    "warning": "warn",
    "error": "error",
    "assert": "error",
}
_ORIGIN = re.compile(r"https?://[^/?#]*|")


class _PageBuffer:
    """One page's entries. `pending_exception` is the script's report, kept until the browser's own event."""

    def __init__(self) -> None:
        self.entries: list[ConsoleEntry] = []
        self.pending_exception: ConsoleReport | None = None
        self.load: float = 0

    def append(self, entry: ConsoleEntry) -> None:
        self.entries.append(entry)
        if len(self.entries) > _MAX_BUFFERED_ENTRIES:
            # Evict errors last and newest first, because the earliest ones explain the rest.
            non_error_indexes = (index for index, buffered in enumerate(self.entries) if buffered.level != "error")
            console_indexes = (index for index, buffered in enumerate(self.entries) if buffered.kind == "console")
            del self.entries[next(non_error_indexes, next(console_indexes, -1))]


def _get_reported_failure(request: Request) -> str | None:
    return request.failure


class ConsoleCapture:
    def __init__(
        self, get_project: Callable[[], Project], get_failure: Callable[[Request], str | None] = _get_reported_failure
    ) -> None:
        self._logger = ConsoleLogger(get_project)
        self._get_failure = get_failure
        self._buffers: WeakKeyDictionary[Page, _PageBuffer] = WeakKeyDictionary()
        self._http_error_requests: WeakKeyDictionary[Request, bool] = WeakKeyDictionary()

    @classmethod
    async def attach(
        cls,
        context: BrowserContext,
        get_project: Callable[[], Project],
        get_failure: Callable[[Request], str | None] = _get_reported_failure,
    ) -> ConsoleCapture:
        """Log the console of every page in `context`. Call once, before its first page.

        `get_failure` returns the cause of a failed request, for a caller that knows more than the browser reports.
        """
        capture = cls(get_project, get_failure)
        context.on("console", capture._on_console)
        context.on("weberror", capture._on_exception)
        context.on("response", capture._on_response)
        context.on("requestfailed", capture._on_request_failed)
        await context.add_init_script(script.get_init_script())
        return capture

    async def drain(self, page: Page | None = None) -> list[ConsoleEntry]:
        """Return and clear the buffered entries of `page`, or of all pages. Makes no call to the browser."""
        await self._logger.flush()
        entries: list[ConsoleEntry] = []
        for buffer in [self._get_buffer(page)] if page else self._buffers.values():
            entries += buffer.entries
            buffer.entries = []
        return entries

    def _get_buffer(self, page: Page | None) -> _PageBuffer:
        return self._buffers.setdefault(page, _PageBuffer()) if page else _PageBuffer()

    def _add_report(self, page: Page | None, report: ConsoleReport | Awaitable[ConsoleReport]) -> None:
        origin = _ORIGIN.match(page.url if page else "")
        self._logger.add_report(report, origin[0] if origin else "", self._get_buffer(page).append)

    def _on_console(self, message: ConsoleMessage) -> None:
        page, text = message.page, message.text
        buffer = self._get_buffer(page)
        if text.startswith(_REPORT_PREFIX):
            try:
                report = msgspec.json.decode(text[len(_REPORT_PREFIX) :], type=ConsoleReport)
            except msgspec.DecodeError:
                return
            buffer.load = report.load
            if report.kind == "exception":
                buffer.pending_exception = report
            elif self._logger.try_acquire(report.level):
                self._add_report(page, report)
        elif not text.startswith(_IGNORED_PREFIXES) and message.type not in ("endGroup", "clear", "verbose"):
            # From a worker or from the browser itself, such as a blocked request or a CSP violation.
            level, location = _LEVELS.get(message.type, "log"), message.location
            if self._logger.try_acquire(level):
                report = ConsoleReport(
                    "console",
                    level,
                    text,
                    _format_frame(location["url"], location["line"], location["column"]),
                    load=buffer.load,
                )
                self._add_report(
                    page, asyncio.create_task(_format_in_context(message, report)) if message.args else report
                )

    def _on_exception(self, event: WebError) -> None:
        buffer, error, location = self._get_buffer(event.page), event.error, event.location
        report, buffer.pending_exception = buffer.pending_exception, None
        # For a thrown value that is not an Error, the browser reports only its class.
        if not report or (error.stack and error.message[:200] not in report.text) or "Script error." in report.text:
            title = ": ".join(filter(None, (error.name, error.message)))
            frames = [line for line in (error.stack or "").split("\n") if line.startswith("    at ")]
            report = ConsoleReport("exception", text="\n".join([f"Uncaught {title}", *frames]), load=buffer.load)
        report.stack = report.stack or _format_frame(location["url"], location["line"], location["column"])
        if self._logger.try_acquire("error"):
            self._add_report(event.page, report)

    def _on_response(self, response: Response) -> None:
        if response.status >= 400:
            self._http_error_requests[response.request] = True
            self._report_failed_request(response.request, response.status, "")

    def _on_request_failed(self, request: Request) -> None:
        failure = self._get_failure(request)
        if failure != "net::ERR_ABORTED" and request not in self._http_error_requests:
            self._report_failed_request(request, 0, failure or "failed")

    def _report_failed_request(self, request: Request, status: int, error: str) -> None:
        is_automatic_favicon = request.resource_type == "other" and request.url.endswith("/favicon.ico")
        if is_automatic_favicon or not self._logger.try_acquire("error"):
            return
        try:
            page = request.frame.page
        except Error:  # a service worker's request, or a popup's first
            page = None
        failure = RequestFailure(request.method, request.url, status, error, request.resource_type)
        self._add_report(page, ConsoleReport("request", request=failure))


def _format_frame(url: str, line: int, column: int) -> str:
    return f"    at {url}:{line + 1}:{column + 1}"


async def _format_in_context(message: ConsoleMessage, report: ConsoleReport) -> ConsoleReport:
    """Format `message` in its own execution context. If that is gone or busy, keep the browser's preview."""
    try:
        async with asyncio.timeout(SOURCE_MAP_TIMEOUT_SECONDS / 2):
            report.text = await message.args[0].evaluate(
                f"(_, args) => {script.get_formatter_expression()}(args)", message.args
            )
    except Error, TimeoutError:
        pass
    return report
