"""The daemon's browser sessions: it serializes the steps of each, closes idle ones, and restores lost ones."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from weakref import WeakValueDictionary

from msgspec.structs import replace
from playwright.async_api import Error

from devkit.auth.login_cache import LoginCache
from devkit.automation import dom, recovery, session_records, step_runner
from devkit.automation.commands import get_command
from devkit.automation.options import SCHEME, SERVICE, VIEWPORT
from devkit.automation.session import Session
from devkit.automation.session_login import SessionLogin
from devkit.automation.session_records import SessionRecord
from devkit.automation.step_context import StepContext
from devkit.automation.step_messages import (
    DEFAULT_SESSION,
    PERMISSIONS,
    StepReply,
    StepRequest,
    StepResult,
    get_display_name,
    is_proof_session,
)
from devkit.browser.chromium import build_browser_lost_error
from devkit.browser.pool import BrowserPool
from devkit.core.errors import DevkitError, MachineError, ProjectError, UsageError
from devkit.project import Project

IDLE_TIMEOUT_SECONDS = 900.0
MAX_SESSIONS = 24


class SessionManager:
    def __init__(self, project: Callable[[], Project]) -> None:
        self._sessions: dict[str, Session] = {}
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._running_steps: dict[str, asyncio.Task[StepReply]] = {}
        self._idle_timers: dict[str, asyncio.Task[None]] = {}

    async def close(self) -> None:
        for timer in self._idle_timers.values():
            timer.cancel()

    async def run_step(
        self, project: Project, request: StepRequest, pool: BrowserPool, login_cache: LoginCache
    ) -> StepReply:
        name = request.session
        if select_sessions := get_command(request.step).select_sessions_to_close:
            action = await self._close_sessions(project, select_sessions(project, request))
            return StepReply(StepResult(session=name, action=action))
        async with self._get_lock(name):
            self._cancel_idle_timer(name)
            task = asyncio.create_task(self._run_with_retry(project, request, pool, login_cache))
            self._running_steps[name] = task
            try:
                await asyncio.wait([task])
                if task.cancelled():
                    raise ProjectError("page-lost", "another command closed the session", "devkit browser open /")
                return task.result()
            except asyncio.CancelledError:  # the caller disconnected; the next step must not overlap this cleanup
                task.cancel()
                await asyncio.wait([task], timeout=2 * step_runner.CLEANUP_TIMEOUT_SECONDS)
                raise
            finally:
                self._running_steps.pop(name).cancel()
                if session := self._sessions.get(name):
                    if (record := session.to_record()) != session.saved_record:
                        session_records.save_record(project, name, record)
                        session.saved_record = record
                    self._idle_timers[name] = asyncio.create_task(self._close_when_idle(project, name))

    async def _run_with_retry(
        self, project: Project, request: StepRequest, pool: BrowserPool, login_cache: LoginCache
    ) -> StepReply:
        """The browser may have died just before the step, unnoticed. A step that does not act is then retried."""
        try:
            return await self._run_with_timeout(project, request, pool, login_cache)
        except (Error, MachineError) as error:
            if not ((session := self._sessions.get(request.session)) and session.profile.is_lost):
                if isinstance(error, MachineError):
                    raise
                raise step_runner.translate_playwright_error(request.step, error) from None
        if get_command(request.step).acts:
            raise build_browser_lost_error()
        return await self._run_with_timeout(project, request, pool, login_cache)

    async def _run_with_timeout(
        self, project: Project, request: StepRequest, pool: BrowserPool, login_cache: LoginCache
    ) -> StepReply:
        """Each wait has its own, shorter timeout. This one covers the Playwright calls that have none."""
        timeout = step_runner.get_step_timeout(request.step)
        try:
            async with asyncio.timeout(timeout):
                return await self._run_in_session(project, request, pool, login_cache)
        except TimeoutError:
            if request.session in self._sessions:
                await self._abandon_session(project, request.session, "it stopped answering, and had to be closed")
            message = f"the browser gave no answer in {timeout:.0f} s"
            raise ProjectError("page-lost", message, "repeat the step") from None

    async def _run_in_session(
        self, project: Project, request: StepRequest, pool: BrowserPool, login_cache: LoginCache
    ) -> StepReply:
        name, result = request.session, StepResult(session=request.session)
        if (session := self._sessions.get(name)) and (session.profile.is_lost or session.tab.is_crashed):
            await self._abandon_session(project, name, "the browser was killed or crashed")
            session = None
        record = session.to_record() if session else session_records.load_record(project, name)
        self._validate_request(request, record)
        if not request.site and (not session or request.step.has_option(SERVICE)):
            return StepReply(result, needs_site=True)
        lost = None if session else record
        if lost and request.recording:
            raise ProjectError("page-lost", f"the session was lost: {lost.ended}", "run the proof again")
        session = await self._prepare_session(project, request, pool, record or SessionRecord(), result)
        context = StepContext(project, session, request, result)
        can_start_session = _can_start_session(request)
        if lost or can_start_session:
            await self._sign_in(context, login_cache)
        reply = lost and await recovery.restore_session(context, lost, login_cache, reopen_page=not can_start_session)
        reply = reply or await step_runner.StepRunner(context, login_cache).run_step()
        if session.tab.is_hung:
            await self._abandon_session(project, name, "the page was frozen, and had to be closed")
        return reply

    def _validate_request(self, request: StepRequest, record: SessionRecord | None) -> None:
        name = request.session
        if not _can_start_session(request) and not (record and record.url):
            message = f"no page is open in the session {name}"
            if others := [other for other in self._sessions if other != name and not is_proof_session(other)]:
                message += f"; open sessions: {', '.join(others)}"
            session_option = "" if name == DEFAULT_SESSION else f" --session {name}"
            raise UsageError("no-page", message, f"devkit browser open /{session_option}")
        if record and request.user not in (None, record.user) and not get_command(request.step).opens_page:
            message = f"the session {name} is " + (f"signed in as {record.user}" if record.user else "not signed in")
            raise UsageError("other-user", message, f"devkit browser open PATH --as {request.user}, or use --session")

    async def _prepare_session(
        self, project: Project, request: StepRequest, pool: BrowserPool, record: SessionRecord, result: StepResult
    ) -> Session:
        """Return the session for `request`, on its current tab. A new user, viewport or scheme needs a new one."""
        step, session = request.step, self._sessions.get(request.session)
        viewport, scheme = step.get_option(VIEWPORT), step.get_option(SCHEME)
        viewport = replace(viewport or record.view, scheme=scheme or record.view.scheme)
        record = replace(record, user=request.user or record.user, view=viewport)
        if not session or (session.user, session.viewport) != (record.user, record.view):
            if session and (discarded := await session.list_context_state()):
                result.notes.append(
                    f"a new user, viewport or scheme starts the browser anew, without {', '.join(discarded)}; "
                    "--session keeps both"
                )
            session = await self._start_session(project, request, pool, record)
        if request.site:
            session.site = request.site
            session.proxy_url = "" if step.get_option(SERVICE) else request.site.url
        if note := await session.follow_tabs():
            result.notes.append(note)
        return session

    async def _start_session(
        self, project: Project, request: StepRequest, pool: BrowserPool, record: SessionRecord
    ) -> Session:
        assert request.site
        previous = self._sessions.get(request.session)
        if not previous and len(self._sessions) >= MAX_SESSIONS:
            raise UsageError("too-many-sessions", f"{MAX_SESSIONS} sessions are open", "devkit browser close --all")
        is_same_user = previous and previous.user == record.user
        options = {"storage_state": await previous.read_storage_state()} if previous and is_same_user else {}
        profile = await pool.acquire_profile(project, record.view, permissions=PERMISSIONS, **options)
        try:
            await profile.context.add_init_script(dom.build_page_script())
            session = Session(profile, await profile.get_first_tab(), record, request.site)
        except BaseException:
            await profile.close()
            raise
        self._sessions[request.session] = session
        if previous:
            session.typed_secrets, session.errors = previous.typed_secrets, previous.errors
            if is_same_user:
                session.login_scope = previous.login_scope
            await previous.close()
        return session

    async def _sign_in(self, context: StepContext, login_cache: LoginCache) -> None:
        path = get_command(context.step).get_page_path(context.step) or ""
        try:
            await SessionLogin(context, login_cache).sign_in_if_needed(path)
        except DevkitError:
            await self._close_session(context.project, context.request.session)  # it would appear to be signed in
            raise

    async def _abandon_session(self, project: Project, name: str, reason: str) -> None:
        """Close the session and keep its record, so that the next step restores it and reports `reason`."""
        session = self._sessions.pop(name)
        await session.close()
        session_records.save_record(project, name, replace(session.to_record(), ended=reason))

    async def _close_when_idle(self, project: Project, name: str) -> None:
        timeout = IDLE_TIMEOUT_SECONDS
        if not is_proof_session(name):  # which must outlast the proof's longest `run` line
            with suppress(ValueError):  # the browser pool has already rejected an invalid value
                timeout = float(project.context.env.get("DEVKIT_BROWSER_IDLE", timeout))
        await asyncio.sleep(timeout)
        async with self._get_lock(name):
            del self._idle_timers[name]
            await self._abandon_session(project, name, f"it was closed after {timeout:g} s without a step")
            if is_proof_session(name):
                session_records.delete_record(project, name)  # its proof was killed
            project.append_log("devkit", f"closed the idle browser session {name}")

    async def _close_sessions(self, project: Project, names: list[str]) -> str:
        """Cancel the running steps of `names`, close them, and return a description of the action."""
        closed_names = []
        for name in names:
            if task := self._running_steps.get(name):
                task.cancel()
            async with self._get_lock(name):
                if await self._close_session(project, name):
                    closed_names.append(get_display_name(name))
        return f"closed {', '.join(closed_names)}" if closed_names else "nothing was open"

    async def _close_session(self, project: Project, name: str) -> bool:
        """Return whether the session was open."""
        self._cancel_idle_timer(name)
        session_records.delete_record(project, name)
        if session := self._sessions.pop(name, None):
            await session.close()
        return bool(session)

    def _get_lock(self, name: str) -> asyncio.Lock:
        return self._locks.setdefault(name, asyncio.Lock())

    def _cancel_idle_timer(self, name: str) -> None:
        if timer := self._idle_timers.pop(name, None):
            timer.cancel()


def _can_start_session(request: StepRequest) -> bool:
    command = get_command(request.step)
    return command.get_page_path(request.step) is not None or (not command.needs_page and bool(request.user))
