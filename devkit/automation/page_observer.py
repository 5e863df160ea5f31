"""Loads or observes a step's page through the page loader, and copies the verdict into the step's result."""

import asyncio
from contextlib import nullcontext
from pathlib import Path

from msgspec.structs import replace
from playwright.async_api import Download, Error

from devkit.automation import transient_content
from devkit.automation.command import AnyCommand
from devkit.automation.step import DEFAULT_TIMEOUT_SECONDS
from devkit.automation.step_context import StepContext
from devkit.browser.loader import LoadedPage, LoginRenewal, PageLoader
from devkit.browser.options import slugify
from devkit.verdicts.observation import FailedDownload, PageObservation
from devkit.verdicts.verdict import Verdict


class PageObserver:
    def __init__(self, context: StepContext, command: AnyCommand) -> None:
        self._context = context
        self._command = command
        # A short `--timeout` on a condition limits the condition, and must not make the page count as unsettled.
        timeout = max(context.timeout, DEFAULT_TIMEOUT_SECONDS) if context.step.condition else context.timeout
        self._loader = PageLoader(context.project, context.session.site, context.session.user, timeout)

    async def load_page(self, url: str, renew_login: LoginRenewal) -> None:
        session = self._context.session
        await self._report_page(await self._loader.load(session.tab, url, session.checkpoint, renew_login=renew_login))

    async def observe_page(self) -> None:
        context, command = self._context, self._command
        should_sample = command.acts and command.samples_transient_content
        async with transient_content.sample_snapshots(context) if should_sample else nullcontext():
            page = await self._observe_current_tab()
        await self._report_page(page)

    async def _observe_current_tab(self) -> LoadedPage:
        session = self._context.session
        return await self._loader.observe(session.tab, session.checkpoint, check_pixels=self._command.checks_pixels)

    async def _report_page(self, page: LoadedPage) -> None:
        """Report `page`, then the tab that the step opened or returned to, then the downloads."""
        context, session = self._context, self._context.session
        self._add_verdict(page)
        await session.wait_for_popups(context.timeout)
        if not context.is_hung and (note := await session.follow_tabs()):
            context.result.notes.append(note)
            page = await self._observe_current_tab()
            self._add_verdict(page)
        while session.downloads:
            context.result.downloads.append(await self._save_download(session.downloads.pop(0), page.observation))

    def _add_verdict(self, page: LoadedPage) -> None:
        result, verdict = self._context.result, self._loader.judge(page.observation)
        self._context.session.checkpoint = page.next_checkpoint
        result.url, result.title, result.status = verdict.url, verdict.title, verdict.status
        result.dialogs += verdict.dialogs
        self._add_findings(verdict)

    def _add_findings(self, verdict: Verdict) -> None:
        result = self._context.result
        result.problems += [problem for problem in verdict.problems if problem not in result.problems]
        result.warnings += [warning for warning in verdict.warnings if warning not in result.warnings]

    async def _save_download(self, download: Download, observation: PageObservation) -> str:
        """Return the path of the saved file. A failure is added to `observation`, and judged with it."""
        project, timeout = self._context.project, self._context.timeout
        name = Path(download.suggested_filename)
        stem = name.stem.removesuffix(".tar")
        suffix = f"{name.stem.removeprefix(stem)}.{slugify(name.suffix) or 'bin'}"
        path = project.reserve_artifact(slugify(stem) or "download", suffix)
        try:
            await asyncio.wait_for(download.save_as(path), timeout)
        except (TimeoutError, Error) as error:
            path.unlink(missing_ok=True)
            failure = FailedDownload(download.url, _describe_download_error(error, path, timeout))
            self._add_findings(self._loader.judge(replace(observation, failed_downloads=(failure,))))
            return f"{name} (failed)"
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        return project.format_path(path)


def _describe_download_error(error: Exception, path: Path, timeout: float) -> str:
    if isinstance(error, TimeoutError):
        return f"did not finish in {timeout:g} s; raise --timeout"
    if "ENOSPC" in str(error):
        return f"could not be written to {path}: the disk is full"
    return "was refused or cut off; see devkit logs"
