"""Builds a `PageObservation` of each page of a test, from the events of Playwright's sync API.

The test navigates and waits by itself, so only the loader's last stage applies. Nothing is injected into a page until
its test has failed.
"""

from contextlib import suppress
from typing import Any, cast

import msgspec
from msgspec.structs import replace
from playwright.sync_api import BrowserContext, ConsoleMessage, Error, Page, Request, Response, WebError

from devkit.browser.budgets import BUDGETS
from devkit.browser.certificates import CertificatePolicy
from devkit.browser.observer import build_observation
from devkit.browser.options import Site
from devkit.browser.page_monitor import PageMonitor
from devkit.browser.pixels import has_blank_pixels
from devkit.browser.probe import PROBE, ProbeSample, build_init_script
from devkit.browser.readiness import Readiness
from devkit.console.entry import ConsoleEntry, RequestFailure
from devkit.project import Project
from devkit.pytest_plugin.timeouts import limit_call_time
from devkit.verdicts.observation import ABORTED, PageObservation
from devkit.verdicts.page_state import Content, PageState

_MAX_STACK_LINES = 8
_MAX_ENTRIES_PER_PAGE = 500


class ContextRecorder:
    """Records the pages of one context, which is signed in as `user`."""

    def __init__(
        self, context: BrowserContext, project: Project, site: Site, user: str | None, certificates: CertificatePolicy
    ) -> None:
        self.context = context
        self.exceptions: list[str] = []  # of all pages, including closed ones
        self._mask = project.mask
        self._site = site
        self._user = user
        self._certificates = certificates
        self._monitors: dict[Page, PageMonitor] = {}
        self._entries: dict[Page | None, list[ConsoleEntry]] = {}
        context.on("page", self._on_page)
        context.on("weberror", self._on_exception)
        context.on("console", self._on_console)
        context.on("response", self._on_response)
        context.on("requestfailed", self._on_request_failed)

    def observe_page(self, page: Page, png: bytes) -> PageObservation:
        """`png` is a screenshot of `page` as it is now."""
        sample = _sample_page(page)
        state = replace(sample.page, has_blank_pixels=has_blank_pixels(png, sample.page))
        monitor = self._monitors[page]
        monitor.requested_url = page.url
        readiness = Readiness(state, sample.activity, is_stable=True)
        entries = self._entries.get(page, [])
        return build_observation(monitor, readiness, entries, site=self._site, user=self._user, mask=self._mask)

    def _add_entry(self, page: Page | None, entry: ConsoleEntry) -> None:
        if len(entries := self._entries.setdefault(page, [])) < _MAX_ENTRIES_PER_PAGE:
            entries.append(entry)

    def _on_page(self, page: Page) -> None:
        # The monitor reads only properties and events, which both of Playwright's APIs share.
        self._monitors[page] = PageMonitor(cast(Any, page), self._certificates.get_request_failure)

    def _on_exception(self, event: WebError) -> None:
        stack = self._mask(event.error.stack or event.error.message)
        text = "\n".join(stack.splitlines()[:_MAX_STACK_LINES])
        self.exceptions.append(text)
        self._add_entry(event.page, ConsoleEntry("exception", "error", f"Uncaught {text}"))

    def _on_console(self, message: ConsoleMessage) -> None:
        # A failed request is recorded from its own event.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self._add_entry(message.page, ConsoleEntry("console", "error", self._mask(message.text)))

    def _on_response(self, response: Response) -> None:
        if response.status >= 400:
            self._add_failed_request(response.request, response.status, "")

    def _on_request_failed(self, request: Request) -> None:
        if (error := self._certificates.get_request_failure(cast(Any, request))) != ABORTED:
            self._add_failed_request(request, 0, error or "failed")

    def _add_failed_request(self, request: Request, status: int, error: str) -> None:
        if request.resource_type == "other" and request.url.endswith("/favicon.ico"):
            return
        failure = RequestFailure(request.method, self._mask(request.url), status, error, request.resource_type)
        text = f"{failure.method} {failure.url} {status or error}"
        with suppress(Error):  # a service worker's request has no page
            self._add_entry(request.frame.page, ConsoleEntry("request", "error", text, request=failure))


def _sample_page(page: Page) -> ProbeSample:
    """If a frame cannot be sampled, it counts as graphics, and the pixels decide whether the page is blank."""
    samples = []
    for frame in page.frames:
        try:
            with limit_call_time(BUDGETS.child_frame_sample):
                value = frame.evaluate(f"{build_init_script()}{PROBE}.takeSample(0, 0)") if frame.url else {}
            samples.append(msgspec.convert(value, ProbeSample))
        except Error:
            samples.append(ProbeSample(PageState(dom_content=Content.GRAPHICS)))
    merged, *child_samples = samples
    for sample in child_samples:
        merged = merged.merge_frame(sample)
    return merged
