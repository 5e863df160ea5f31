"""The daemon's browser: started on first use, replaced if it dies, closed when idle.

Each shot gets a profile of its own, so no state carries over. Creating one takes as long as the shot itself, so
spare profiles are created between shots.
"""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from devkit.browser.chromium import Chromium, build_browser_lost_error
from devkit.browser.executable import find_browser
from devkit.browser.options import Viewport
from devkit.browser.profile import BrowserProfile
from devkit.core.errors import UsageError
from devkit.project import Project

IDLE_SECONDS = 180
_SPARE_PROFILE_COUNT = 2  # one to use while the next is being created
_PROFILE_TIMEOUT_SECONDS = 30
_HEALTH_CHECK_INTERVAL_SECONDS = 5


class BrowserPool:
    def __init__(self, get_project: Callable[[], Project], on_idle: Callable[[], object] = lambda: None) -> None:
        """`on_idle` is called when the browser has been closed for being idle."""
        self._get_project = get_project
        self._on_idle = on_idle
        self._chromium: Chromium | None = None
        self._launch_lock = asyncio.Lock()
        self._spares: list[tuple[Viewport, asyncio.Task[BrowserProfile]]] = []
        self._background_tasks: set[asyncio.Task[Any]] = set()
        self._active_profile_count = 0
        self._idle_seconds: float = IDLE_SECONDS
        self._idle_timer: asyncio.TimerHandle | None = None

    async def acquire_profile(self, project: Project, viewport: Viewport, **options: Any) -> BrowserProfile:
        """An unused profile with one tab. The browser is not idle until the caller closes it."""
        self._idle_seconds = _parse_idle_seconds(project.context.env.get("DEVKIT_BROWSER_IDLE"))
        self._active_profile_count += 1
        try:
            profile = await self._try_acquire_profile(project, viewport, options)
            if not profile:  # the browser had died, and this starts a new one
                profile = await self._try_acquire_profile(project, viewport, options)
            if not profile:
                raise build_browser_lost_error()
        except BaseException:
            self._release_profile()
            raise
        profile.on_close = self._release_profile
        return profile

    @contextmanager
    def monitor_health(self) -> Iterator[None]:
        """Many of Playwright's calls have no timeout. Killing a frozen browser makes such a call fail."""

        async def check_periodically() -> None:
            while True:
                await asyncio.sleep(_HEALTH_CHECK_INTERVAL_SECONDS)
                if self._chromium:
                    await self._chromium.check_responsive()

        monitor = self._start_background_task(check_periodically())
        try:
            yield
        finally:
            monitor.cancel()

    def discard_profile(self, profile: BrowserProfile) -> None:
        """Closes `profile` in the background."""
        self._start_background_task(profile.close())

    def prewarm_profiles(self, viewport: Viewport) -> None:
        """Creates spare profiles for `viewport` in the background."""
        if not (chromium := self._chromium) or not chromium.is_alive:
            return
        for _ in range(_SPARE_PROFILE_COUNT - sum(spare_viewport == viewport for spare_viewport, _ in self._spares)):
            self._spares.append(
                (viewport, self._start_background_task(BrowserProfile.create(chromium, self._get_project, viewport)))
            )
        while len(self._spares) > 2 * _SPARE_PROFILE_COUNT:
            self._start_background_task(_close_when_created(self._spares.pop(0)[1]))

    async def close(self) -> None:
        async with self._launch_lock:
            await self._stop_chromium()

    async def _try_acquire_profile(
        self, project: Project, viewport: Viewport, options: dict[str, Any]
    ) -> BrowserProfile | None:
        # A launch outlives a cancelled caller: interrupted, it would leave processes that nothing tracks.
        chromium = await asyncio.shield(self._start_background_task(self._ensure_chromium(project)))
        spare = next((spare for spare in self._spares if spare[0] == viewport and not options), None)
        if spare:
            self._spares.remove(spare)
        creation = (
            spare[1]
            if spare
            else self._start_background_task(BrowserProfile.create(chromium, self._get_project, viewport, **options))
        )
        try:
            profile = await asyncio.wait_for(asyncio.shield(creation), _PROFILE_TIMEOUT_SECONDS)
        except asyncio.CancelledError:
            self._start_background_task(_close_when_created(creation))
            raise
        except Exception:
            creation.cancel()
            if await chromium.check_responsive() and not spare:
                raise
            return None
        if profile.is_lost or not profile.tabs or profile.tabs[0].is_crashed:
            self.discard_profile(profile)
            return None
        return profile

    async def _ensure_chromium(self, project: Project) -> Chromium:
        async with self._launch_lock:
            if current := self._chromium:
                if not current.is_alive:
                    project.append_log("devkit", "the browser had died; starting a new one")
                    await self._stop_chromium()
                elif find_browser(project.context.env) != current.executable and self._active_profile_count == 1:
                    await self._stop_chromium()
            self._chromium = self._chromium or await Chromium.start(project.context.env, self._get_project)
            return self._chromium

    async def _stop_chromium(self) -> None:
        chromium, self._chromium = self._chromium, None
        while self._spares:
            self._spares.pop()[1].cancel()
        if chromium:
            await chromium.close()

    def _release_profile(self) -> None:
        self._active_profile_count -= 1
        if self._idle_timer:
            self._idle_timer.cancel()
        self._idle_timer = asyncio.get_running_loop().call_later(
            self._idle_seconds, lambda: self._start_background_task(self._stop_if_idle())
        )

    async def _stop_if_idle(self) -> None:
        async with self._launch_lock:
            if not self._active_profile_count:
                await self._stop_chromium()
                self._on_idle()

    def _start_background_task[T](self, coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        def on_done(task: asyncio.Task[T]) -> None:
            self._background_tasks.discard(task)
            if not task.cancelled():
                task.exception()  # marks it as retrieved; a caller that needs the result awaits the task

        task = asyncio.create_task(coroutine)
        self._background_tasks.add(task)
        task.add_done_callback(on_done)
        return task


async def _close_when_created(creation: asyncio.Task[BrowserProfile]) -> None:
    await (await creation).close()


def _parse_idle_seconds(value: str | None) -> float:
    with suppress(ValueError):
        if 0 <= (seconds := float(value or IDLE_SECONDS)) <= 86_400:
            return seconds
    raise UsageError("bad-timeout", f"DEVKIT_BROWSER_IDLE is {value!r}", "set it to up to 86400 seconds, or unset it")
