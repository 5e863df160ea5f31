"""Routes the dashboard's requests."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from aiohttp import web

from devkit.auth.login_cache import LoginCache
from devkit.core.errors import DevkitError, UsageError, find_closest_match
from devkit.dashboard import artifacts, auth_endpoints, live_log, overview, responses
from devkit.diagnostics.preflight import run_preflight
from devkit.project import Project

ENDPOINTS = {
    "/__dev": "this list; in a browser, a page with services, users, checks, the log and artifacts",
    "/__dev/log-me-in/EMAIL?returnTo=/": "signs the browser in, then redirects",
    "/__dev/log-me-out?returnTo=/": "ends the session, then redirects",
    "/__dev/sudo?returnTo=/": "elevates the session, for apps that ask for a passkey or a second factor",
    "/__dev/preflight?user=EMAIL": "the readiness report; 503 when a check fails",
    "/__dev/checks?user=EMAIL": "the same report, always with status 200",
    "/__dev/services": "each service and its state",
    "/__dev/users": "who can sign in",
    "/__dev/log?after=PLACE": "the last lines of the log, or those since an earlier answer",
    "/__dev/artifacts": "the latest screenshots and proofs, each with its address",
}
_PALETTE = Path(__file__).parents[1] / "palette.css"
_ASSETS = {file.name: file for file in (_PALETTE, *responses.PAGE_DIRECTORY.iterdir()) if file.suffix != ".html"}


class DashboardRouter:
    def __init__(self, get_project: Callable[[], Project]) -> None:
        self._get_project = get_project
        # A separate pool, so that slow checks cannot block the daemon's commands and concurrent subprocesses are
        # bounded.
        self._executor = ThreadPoolExecutor(6)

    async def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)

    async def handle_request(self, request: web.BaseRequest, login_cache: LoginCache) -> web.StreamResponse:
        if request.method not in ("GET", "POST", "HEAD"):
            raise web.HTTPMethodNotAllowed(request.method, ["GET", "POST", "HEAD"])
        try:
            return await self._route_request(request, self._get_project(), login_cache)
        except DevkitError as error:
            return responses.render_error(request, error)

    async def _route_request(
        self, request: web.BaseRequest, project: Project, login_cache: LoginCache
    ) -> web.StreamResponse:
        name, _, rest = "/".join(request.rel_url.parts[2:]).rstrip("/").partition("/")
        query = request.query
        match name, rest:
            case "", _:
                return _render_index(request, project)
            case ("log-me-in", _) | ("log-me-out" | "sudo", ""):
                return await self._handle_auth_request(request, project, login_cache, name, rest)
            case "preflight" | "checks", "":
                report = await self._run_in_executor(lambda: run_preflight(project, query.get("user") or None))
                return responses.render_json(report.json(), 200 if report.ok or name == "checks" else 503)
            case "users", "":
                return responses.render_json(await self._run_in_executor(lambda: overview.list_users(project)))
            case "services", "":
                return responses.render_json({"services": await asyncio.to_thread(overview.list_services, project)})
            case "log", "":
                return responses.render_json(
                    await asyncio.to_thread(live_log.read_log_chunk, project.log_path, query.get("after", ""))
                )
            case "artifacts", "":
                return responses.render_json(
                    {"artifacts": await asyncio.to_thread(artifacts.list_latest_artifacts, project.artifacts_directory)}
                )
            case "artifacts", _:
                return artifacts.serve_artifact(project.artifacts_directory, rest)
            case "page", _ if rest in _ASSETS:
                return web.FileResponse(_ASSETS[rest])
        raise UsageError(
            "not-found",
            f"there is no such endpoint; the nearest is {find_closest_match(request.path, ENDPOINTS)}",
            "open /__dev",
        )

    async def _handle_auth_request(
        self, request: web.BaseRequest, project: Project, login_cache: LoginCache, endpoint: str, email: str
    ) -> web.Response:
        # A browser prefetches a URL before the user opens it, and keeps the cookies.
        if request.method == "HEAD" or "prefetch" in request.headers.get("Sec-Purpose", ""):
            raise web.HTTPMethodNotAllowed(request.method, ["GET", "POST"])
        response = await self._run_in_executor(
            lambda: auth_endpoints.handle_auth_request(project, request, endpoint, email)
        )
        if endpoint != "log-me-in":
            login_cache.clear()
        return response

    async def _run_in_executor[T](self, function: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._executor, function)


def _render_index(request: web.BaseRequest, project: Project) -> web.Response:
    if responses.accepts_html(request):
        return responses.render_page("dashboard.html", name=project.root.name, root=project.root, endpoints=ENDPOINTS)
    return responses.render_json({"ok": True, "endpoints": ENDPOINTS, "users": project.config.dev.users})
