"""Runs `devkit shot`: for each job a new profile, a sign-in, a page load and a file; then the contact sheet."""

import asyncio
import os
from pathlib import Path
from urllib.parse import urlsplit

from msgspec.structs import replace

from devkit.auth.login_cache import LoginCache
from devkit.browser.artifacts import save_screenshot
from devkit.browser.capture import Screenshot
from devkit.browser.chromium import build_browser_lost_error
from devkit.browser.loader import CaptureOptions, PageLoader
from devkit.browser.options import ShotJob, ShotRequest
from devkit.browser.pool import BrowserPool
from devkit.browser.profile import BrowserProfile
from devkit.browser.results import Shot, ShotResult
from devkit.browser.tab import Tab
from devkit.image.sheet import SheetCell, draw_contact_sheet
from devkit.project import Project
from devkit.verdicts.verdict import Finding, FindingKind, Verdict

_MAX_CONCURRENT_SHOTS = min(max(os.cpu_count() or 1, 6), 12)
_MAX_ATTEMPTS = 2  # the second is for a browser that died during the first


class ScreenshotRunner:
    def __init__(self, pool: BrowserPool, logins: LoginCache, project: Project, request: ShotRequest) -> None:
        self._pool = pool
        self._logins = logins
        self._project = project
        self._request = request
        self._slots = asyncio.Semaphore(_MAX_CONCURRENT_SHOTS)

    async def run(self) -> ShotResult:
        tasks = [asyncio.create_task(self._take_shot(job)) for job in self._request.jobs]
        try:
            with self._pool.monitor_health():
                saved_shots = await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            self._pool.prewarm_profiles(self._request.jobs[0].view)
        shots = [shot for shot, _ in saved_shots]
        sheet = await self._save_contact_sheet(saved_shots) if len(shots) > 1 else None
        return ShotResult(ok=not any(shot.problems for shot in shots), shots=shots, sheet=sheet)

    async def _save_contact_sheet(self, saved_shots: list[tuple[Shot, Path]]) -> str:
        project, name = self._project, self._request.name
        cells = [
            SheetCell(file, project.mask(job.label), ", ".join(dict.fromkeys(found.kind for found in shot.problems)))
            for job, (shot, file) in zip(self._request.jobs, saved_shots, strict=True)
        ]
        sheet = Screenshot(await asyncio.to_thread(draw_contact_sheet, cells))
        return save_screenshot(project, sheet, f"{name}-sheet" if name else "sheet", overwrite=bool(name)).path

    async def _take_shot(self, job: ShotJob) -> tuple[Shot, Path]:
        async with self._slots:
            verdict, screenshot = await self._load_in_new_profile(job)
            saved = await asyncio.to_thread(
                save_screenshot, self._project, screenshot, job.stem, overwrite=bool(self._request.name)
            )
        shot = Shot(
            path=saved.path,
            url=verdict.url,
            status=verdict.status,
            width=screenshot.width,
            height=screenshot.height,
            problems=verdict.problems,
            warnings=_list_warnings(verdict, screenshot),
            title=verdict.title,
            viewport=job.view.name,
            scheme=job.view.scheme,
            user=job.user,
            tiles=saved.tiles,
        )
        return shot, saved.file

    async def _load_in_new_profile(self, job: ShotJob) -> tuple[Verdict, Screenshot]:
        for _ in range(_MAX_ATTEMPTS):
            profile = await self._pool.acquire_profile(self._project, job.view)
            try:
                return await self._load_page(profile, job)
            except Exception:
                if not profile.is_lost:
                    raise
            finally:
                self._pool.discard_profile(profile)
        raise build_browser_lost_error()

    async def _load_page(self, profile: BrowserProfile, job: ShotJob) -> tuple[Verdict, Screenshot]:
        request, login, was_retried = self._request, None, False
        if job.user:
            # An endpoint such as /__dev/sudo changes the session, which later shots must then not share.
            is_dev_endpoint = urlsplit(job.url).path.startswith("/__dev/")
            login = await self._logins.sign_in(profile.context, self._project, job.user, job.url, fresh=is_dev_endpoint)

        async def open_retry_tab() -> Tab:
            nonlocal was_retried
            was_retried = True
            return _dismiss_dialogs(await profile.new_tab())

        loader = PageLoader(
            self._project,
            request.site,
            user=job.user,
            timeout=request.timeout,
            strict=request.strict,
            capture=CaptureOptions(request.full, request.selector),
            reports_server_errors=len(request.jobs) == 1,
        )
        page = await loader.load(
            _dismiss_dialogs(await profile.get_first_tab()),
            job.url,
            renew_login=login.renew_if_expired if login else None,
            open_retry_tab=open_retry_tab,
        )
        observation, screenshot = page.observation, page.screenshot
        assert screenshot
        if login and was_retried:
            await login.record_page()
        if login and observation.url.startswith("http"):
            observation = replace(observation, is_outside_login_scope=not login.scope.covers(observation.url))
        verdict = loader.judge(observation)
        if page.selector_error:
            if verdict.ok:
                raise page.selector_error
            message = f"{page.selector_error.message}; this is the viewport"
            screenshot.warnings.append(Finding(FindingKind.CAPTURE, message))
        return verdict, screenshot


def _dismiss_dialogs(tab: Tab) -> Tab:
    """A screenshot must not confirm anything."""
    tab.dialog_response = False
    return tab


def _list_warnings(verdict: Verdict, screenshot: Screenshot) -> list[Finding]:
    """A capture failure that the verdict lists as a problem is not repeated."""
    problem_messages = {problem.message for problem in verdict.problems}
    return [
        *verdict.warnings,
        *(Finding(FindingKind.DIALOG, dialog) for dialog in verdict.dialogs),
        *(warning for warning in screenshot.warnings if warning.message not in problem_messages),
    ]
