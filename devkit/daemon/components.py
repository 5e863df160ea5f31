"""Creates and connects the daemon's components. Each is imported and created on first use, to save time and memory."""

import time
from contextlib import AsyncExitStack, suppress
from functools import cached_property
from pathlib import Path

lazy from aiohttp import web

from devkit.core.errors import DevkitError, ProjectError
from devkit.daemon.deferred_proxy import DeferredProxy
from devkit.project import Project
lazy from devkit.auth.login_cache import LoginCache
lazy from devkit.automation.session_manager import SessionManager
lazy from devkit.browser import cdp
lazy from devkit.browser.pool import BrowserPool
lazy from devkit.dashboard.routes import DashboardRouter
lazy from devkit.proxy.server import ProxyServer
lazy from devkit.services.addresses import resolve_upstream

PROJECT_CACHE_TTL_SECONDS = 0.5


class Components:
    """Use it only on the event loop's thread. `close` closes the components in the reverse order of their creation."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._project, self._load_time = Project.load(root), time.monotonic()
        self._exit_stack = AsyncExitStack()

    def get_project(self) -> Project:
        """Return the project as it is now or, while its config is broken, as it last was."""
        if time.monotonic() - self._load_time > PROJECT_CACHE_TTL_SECONDS:
            with suppress(DevkitError, OSError):
                self._project = Project.load(self._root)
            self._load_time = time.monotonic()
        return self._project

    @cached_property
    def browser_pool(self) -> BrowserPool:
        pool = BrowserPool(self.get_project, on_idle=lambda: self.login_cache.close())
        self._exit_stack.push_async_callback(pool.close)
        return pool

    @cached_property
    def login_cache(self) -> LoginCache:
        # The lambda delays the import of Playwright, which a sign-in through the dashboard does not need.
        cache = LoginCache(close_page=lambda page: cdp.close_page(page))
        self._exit_stack.callback(cache.close)
        return cache

    @cached_property
    def session_manager(self) -> SessionManager:
        manager = SessionManager(self.get_project)
        self._exit_stack.push_async_callback(manager.close)
        return manager

    @cached_property
    def dashboard(self) -> DashboardRouter:
        router = DashboardRouter(self.get_project)
        self._exit_stack.push_async_callback(router.close)
        return router

    def open_proxy(self, port: int) -> DeferredProxy:
        """Listen on `port`. Close the proxy before the other components, which its requests use."""
        return DeferredProxy(port, lambda: ProxyServer(self.get_project, _resolve_front_service, self._serve_dashboard))

    async def close(self) -> None:
        await self._exit_stack.aclose()

    async def _serve_dashboard(self, request: web.BaseRequest) -> web.StreamResponse:
        return await self.dashboard.handle_request(request, self.login_cache)


def _resolve_front_service(project: Project) -> tuple[str, str, int]:
    if not project.front_service:
        raise ProjectError("app-down", f"{project.config_source} no longer has a front service", "devkit ensure")
    return resolve_upstream(project, project.front_service)
