"""The daemon's browser pool and screenshot runner, in the test's own process."""

from contextlib import suppress

import psutil

from devkit.api.shot import ensure_site
from devkit.auth.login_cache import LoginCache
from devkit.browser.cdp import close_page
from devkit.browser.options import ShotJob, ShotRequest, Viewport
from devkit.browser.pool import BrowserPool
from devkit.browser.screenshot_runner import ScreenshotRunner
from devkit.project import Project
from tests.support.sandbox import is_alive


class BrowserHarness:
    def __init__(self, app, env=None):
        """Ensures the services of the checkout `app`."""
        with app.acting(env):
            self.project = Project.load()
            self.site = ensure_site(self.project)
        self.pool = BrowserPool(lambda: self.project)
        self._existing_processes = set(psutil.Process().children(recursive=True))

    def list_processes(self):
        """Playwright's driver, then the browser's processes."""
        children = psutil.Process().children(recursive=True)
        return [process for process in children if process not in self._existing_processes and is_alive(process.pid)]

    def freeze_browser(self):
        for process in self.list_processes()[1:]:
            with suppress(psutil.NoSuchProcess):
                process.suspend()

    async def take_shots(self, *paths, timeout=60, user=None, full=False):
        jobs = [ShotJob(f"{self.site.url}/{path}", Viewport(), user, "page", path) for path in paths]
        request = ShotRequest(self.site, jobs, full, None, None, False, timeout)
        return await ScreenshotRunner(self.pool, LoginCache(close_page=close_page), self.project, request).run()

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self.pool.close()
