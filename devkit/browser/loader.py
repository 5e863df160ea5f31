"""The page loader: navigates, waits, captures and observes, for `shot`, `browser` and `prove`."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from dataclasses import replace as replace_dataclass

from msgspec.structs import replace

from devkit.browser.budgets import BUDGETS
from devkit.browser.capture import CAPTURE_FAILURE_MESSAGE, Screenshot, capture_screenshot, capture_unredacted_png
from devkit.browser.observer import build_observation
from devkit.browser.options import DEFAULT_TIMEOUT_SECONDS, Site
from devkit.browser.pixels import has_blank_pixels
from devkit.browser.readiness import Readiness, wait_until_ready
from devkit.browser.server_evidence import add_server_details, read_server_errors
from devkit.browser.tab import Checkpoint, Tab, start_task
from devkit.core.errors import UsageError
from devkit.project import Project
from devkit.verdicts.evaluation import build_verdict
from devkit.verdicts.observation import PageObservation
from devkit.verdicts.page_state import PageState
from devkit.verdicts.verdict import FindingKind, Verdict

# Takes whether the app rejected the sign-in, and returns whether the context now has new credentials.
type LoginRenewal = Callable[[bool], Awaitable[bool]]


@dataclass(frozen=True)
class CaptureOptions:
    full: bool = False
    selector: str | None = None


@dataclass(frozen=True)
class LoadedPage:
    observation: PageObservation
    next_checkpoint: Checkpoint
    screenshot: Screenshot | None = None  # if the loader has `capture` options
    selector_error: UsageError | None = None  # `screenshot` is then of the viewport


@dataclass(frozen=True)
class PageLoader:
    project: Project
    site: Site
    user: str | None = None
    timeout: float = DEFAULT_TIMEOUT_SECONDS
    strict: bool = False
    capture: CaptureOptions | None = None
    reports_server_errors: bool = True  # False when other pages load at the same time and share the log

    async def load(
        self,
        tab: Tab,
        url: str,
        checkpoint: Checkpoint | None = None,
        *,
        renew_login: LoginRenewal | None = None,
        open_retry_tab: Callable[[], Awaitable[Tab]] | None = None,
    ) -> LoadedPage:
        """Navigates `tab` to `url` and observes it. Retries once if the sign-in was renewed or Vite was bundling.

        The retry uses `tab` again, unless `open_retry_tab` is given.
        """
        checkpoint = checkpoint or tab.create_checkpoint()
        await tab.goto(url, self.timeout)
        page = await self.observe(tab, checkpoint)
        was_renewed = bool(renew_login and await renew_login(self._is_login_rejected(page.observation)))
        if not was_renewed and not _is_dev_server_bundling(page.observation):
            return page
        if open_retry_tab:
            tab = await open_retry_tab()
        checkpoint = tab.create_checkpoint()
        await tab.goto_new_document(url, self.timeout)
        return await self.observe(tab, checkpoint)

    async def observe(self, tab: Tab, checkpoint: Checkpoint, *, check_pixels: bool = False) -> LoadedPage:
        """Waits for `tab`, and observes what has happened since `checkpoint`.

        `check_pixels` costs a screenshot. It is implied after `Tab.goto`, and by `capture`.
        """
        screenshot = selector_error = None
        if self.capture or check_pixels or tab.requested_url:
            readiness, screenshot = await self._wait_and_check_pixels(tab)
        else:
            readiness = await wait_until_ready(tab, self.timeout)
        if self.capture and (self.capture.full or self.capture.selector) and not readiness.hung_seconds:
            try:
                screenshot = await capture_screenshot(
                    tab,
                    self.project.mask,
                    full=self.capture.full,
                    selector=self.capture.selector,
                    wait_for_selector=_may_update_later(tab, readiness),
                    timeout=self.timeout,
                )
            except UsageError as error:
                selector_error = error
            else:
                readiness = _find_failure_after_scrolling(screenshot) or readiness
        observation = build_observation(
            tab,
            readiness,
            await tab.console.drain(tab.page),
            site=self.site,
            user=self.user,
            mask=self.project.mask,
            previous_document=checkpoint.document,
        )
        observation = await add_server_details(observation, tab, self.project, checkpoint.log_cursor)
        server_errors = log_cursor = None
        if self.reports_server_errors:
            server_errors, log_cursor = read_server_errors(self.project, checkpoint.log_cursor)
        observation = replace(
            observation,
            server_errors=server_errors,
            is_full_page=bool(self.capture and self.capture.full),
            capture_error=CAPTURE_FAILURE_MESSAGE if screenshot and not screenshot.captured else "",
        )
        return LoadedPage(observation, tab.create_checkpoint(log_cursor), screenshot, selector_error)

    def judge(self, observation: PageObservation) -> Verdict:
        return build_verdict(observation, self.project.mask, root=str(self.project.root), strict=self.strict)

    def _is_login_rejected(self, observation: PageObservation) -> bool:
        problems = self.judge(observation).problems
        return observation.document.status == 401 or any(problem.kind is FindingKind.LOGIN for problem in problems)

    async def _wait_and_check_pixels(self, tab: Tab) -> tuple[Readiness, Screenshot | None]:
        """With `capture`, the screenshot of the pixel check is also the result."""
        screenshot = None

        async def check_pixels(page: PageState) -> bool:
            nonlocal screenshot
            if not self.capture or self.capture.full:
                # A snapshot or the scrolling follows. Playwright's first `evaluate` in a document installs a script,
                # which the page can do while the screenshot is drawn.
                start_task(tab.try_call(tab.page.evaluate("0"), BUDGETS.pixel_check))
            if self.capture:
                screenshot = await capture_screenshot(tab, self.project.mask)
                return has_blank_pixels(screenshot.png, page)
            png = None if tab.is_hung else await tab.try_call(capture_unredacted_png(tab), BUDGETS.pixel_check)
            return png is not None and has_blank_pixels(png, page)

        readiness = await wait_until_ready(tab, self.timeout, check_pixels)
        if not readiness.is_stable and await check_pixels(readiness.page):
            readiness = replace_dataclass(readiness, page=replace(readiness.page, has_blank_pixels=True))
        return readiness, screenshot


def _is_dev_server_bundling(observation: PageObservation) -> bool:
    """Vite answers "504 Outdated Optimize Dep" for a module while it bundles a newly discovered dependency."""
    return any(
        request.is_first_party and request.resource_type == "script" and request.status == 504
        for request in observation.failed_requests
    )


def _may_update_later(tab: Tab, readiness: Readiness) -> bool:
    return bool(readiness.activity.timer or readiness.activity.stream or tab.network.take_sample().polled_url)


def _find_failure_after_scrolling(screenshot: Screenshot) -> Readiness | None:
    """The last wait of a full-page or element capture, if scrolling made the page hang, fail or stay loading."""
    last = screenshot.readiness
    if last and (last.hung_seconds or last.page.overlay or (last.pending_work and last.page.is_loading)):
        return last
    return None
