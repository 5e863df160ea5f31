"""Runs the phases of one step: act, wait for the page and judge it, diff the snapshot, read, verify."""

import asyncio
import re
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from playwright.async_api import Error

from devkit.auth.login import LOGIN_TIMEOUT_SECONDS
from devkit.auth.login_cache import LoginCache
from devkit.automation import proof_image, step_report
from devkit.automation.commands import get_command
from devkit.automation.dom import DocumentUnavailable
from devkit.automation.options import ANSWER, DISMISS
from devkit.automation.page_observer import PageObserver
from devkit.automation.session_login import SessionLogin
from devkit.automation.stale_refs import explain_missing_ref
from devkit.automation.step import DEFAULT_TIMEOUT_SECONDS, Step
from devkit.automation.step_context import StepContext
from devkit.automation.step_messages import Failure, StepReply
from devkit.core.errors import DevkitError, ProjectError
from devkit.verdicts.verdict import FindingKind

CLEANUP_TIMEOUT_SECONDS = 1  # for a cancelled step to release the mouse button and restore the page
_PHASE_MARGIN_SECONDS = 20  # how long a phase may take beyond its own waits
_PING_INTERVAL_SECONDS = 1
_PING_TIMEOUT_SECONDS = 1


def get_step_timeout(step: Step) -> float:
    """The limit for all phases of `step`, which may have to sign in and load its page again."""
    return 4 * _get_phase_timeout(step) + LOGIN_TIMEOUT_SECONDS


def _get_phase_timeout(step: Step) -> float:
    return (step.timeout or DEFAULT_TIMEOUT_SECONDS) + get_command(step).get_extra_seconds(step) + _PHASE_MARGIN_SECONDS


def translate_playwright_error(step: Step, error: Error) -> ProjectError:
    """Keep only the first line of `error`, because its call log repeats the typed text."""
    cause = re.sub(r"^\w+\.\w+: (Error: )?", "", error.message.partition("\n")[0])
    return ProjectError("step-failed", f"{step.verb} failed: {cause}", "devkit browser snapshot")


class StepRunner:
    def __init__(self, context: StepContext, login_cache: LoginCache) -> None:
        self._context = context
        self._command = get_command(context.step)
        self._login = SessionLogin(context, login_cache)
        self._observer = PageObserver(context, self._command)
        self._url_to_load: str | None = None
        self._failure: DevkitError | None = None

    async def run_step(self) -> StepReply:
        context, command, session = self._context, self._command, self._context.session
        if command.read and not command.needs_page and not session.url:  # there is no page to judge
            await self._run_phase(command.read(context))
            return StepReply(context.result, Failure.from_error(self._failure) if self._failure else None)
        try:
            await self._act_and_observe()
        except asyncio.CancelledError:
            if command.navigates:  # otherwise Chromium would still commit the navigation
                await session.tab.stop_loading(CLEANUP_TIMEOUT_SECONDS)
            raise
        if not context.is_hung:
            await self._report_changes()
        if command.read and not context.is_hung and not self._failure:
            await self._run_phase(command.read(context))
        step_report.finalize_findings(context, command)
        if command.verify and not self._failure:
            await self._run_phase(command.verify(context))
        if context.request.recording and not context.image_saved and not session.tab.is_hung:
            await self._run_phase(proof_image.capture_step(context))
        return self._build_reply()

    async def _act_and_observe(self) -> None:
        context, step, tab = self._context, self._context.step, self._context.session.tab
        tab.reset_for_step()  # the verdict still covers everything since `session.checkpoint`
        answer = step.get_option(ANSWER)
        tab.dialog_response = answer if answer is not None else not step.has_option(DISMISS)
        if self._command.acts:
            context.result.acted_on = context.page.url
        await self._run_phase(self._run_action())
        if context.is_hung:
            return
        if self._url_to_load:
            await self._observer.load_page(self._url_to_load, self._renew_login)
            return
        await self._observer.observe_page()
        if not self._failure and await self._login.extend_to(context.page.url):
            note = "this page is on another host name and loaded signed out; now signed in: open it again"
            context.result.notes.append(note)

    async def _run_action(self) -> None:
        context, command = self._context, self._command
        path = command.get_page_path(context.step)
        url = None if path is None else context.resolve_url(path)
        await context.session.subscribe_to_popups()
        if command.run:
            context.result.action = await command.run(context)
        self._url_to_load = url

    async def _renew_login(self, is_rejected: bool) -> bool:
        """Sign in again if the page is on another host name, or if the app rejected the login of `--as`."""
        context = self._context
        if await self._login.extend_to(context.page.url):
            return True
        document = context.session.tab.network.document
        kind = FindingKind.HTTP if document and document.status == 401 else FindingKind.LOGIN
        if not (is_rejected and context.request.user and self._url_to_load) or kind in context.step.allowed_kinds:
            return False
        await self._login.sign_in(self._url_to_load)
        return True

    async def _report_changes(self) -> None:
        context = self._context
        await self._run_phase(step_report.compare_snapshots(context, self._command))
        if not context.is_hung and not self._failure:
            await self._run_phase(step_report.check_effect(context, self._command))
        if self._failure and self._failure.code in context.step.allowed_kinds:
            context.result.action, self._failure = f"as allowed, {self._failure.message}", None

    def _build_reply(self) -> StepReply:
        context, result = self._context, self._context.result
        failure = None
        if self._failure:
            result.action = ""
            failure = Failure.from_error(explain_missing_ref(self._failure, context.session.snapshots))
        result.ok = not result.problems and not failure
        reply = StepReply(
            result,
            failure,
            typed_secret=context.typed_secret,
            plain_field=bool(context.element and not failure and not context.typed_secret),
            target_box=context.target_box,
        )
        return context.masker.mask_struct(reply)

    async def _run_phase(self, phase: Coroutine[Any, Any, None]) -> None:
        """Run `phase` with a timeout. Its error, if any, becomes the step's failure."""
        context = self._context
        task = asyncio.create_task(phase)
        try:
            async with asyncio.timeout(_get_phase_timeout(context.step)):
                await self._wait_unless_hung(task)
        except asyncio.CancelledError:
            task.cancel()  # Playwright aborts the call that the task awaits
            await asyncio.wait([task], timeout=CLEANUP_TIMEOUT_SECONDS)
            raise
        except DevkitError as error:
            self._failure = error
        except TimeoutError, DocumentUnavailable:
            message = f"the page did not let {context.step.verb} finish"
            self._failure = ProjectError("page-busy", message, "devkit browser reload")
        except Error as error:
            # A tab that the step itself closed is reported by `Session.follow_tabs`.
            if not context.page.is_closed() or context.session.profile.is_lost:
                self._failure = translate_playwright_error(context.step, error)
        finally:
            task.cancel()
            task.add_done_callback(lambda done: done.cancelled() or done.exception())

    async def _wait_unless_hung(self, task: asyncio.Task[None]) -> None:
        """A frozen page never acknowledges input, so a page that ignores a ping is judged while `task` waits."""
        context = self._context
        while not (await asyncio.wait([task], timeout=_PING_INTERVAL_SECONDS))[0]:
            if not context.session.tab.network.navigation_request and not await self._ping_page(task):
                await self._observer.observe_page()
                if context.is_hung:
                    return
        task.result()

    async def _ping_page(self, task: asyncio.Task[None]) -> bool:
        """Return whether the page answers, or `task` finishes, within the ping timeout."""

        async def send_ping() -> None:
            with suppress(Error):
                await self._context.page.evaluate("0")

        ping = asyncio.create_task(send_ping())
        done, _ = await asyncio.wait([ping, task], timeout=_PING_TIMEOUT_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        ping.cancel()
        return bool(done)
