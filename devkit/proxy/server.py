"""Routes each request to the app, to the proxy's own endpoints or to the dashboard."""

import asyncio
import socket
import ssl
from collections.abc import Awaitable, Callable
from functools import partial

import msgspec
from aiohttp import web

from devkit.console import script
from devkit.console.console_logger import ConsoleLogger
from devkit.console.entry import ConsoleReport
from devkit.core.errors import DevkitError, ProjectError, UsageError, translate_error
from devkit.project import Project
from devkit.proxy import targets
from devkit.proxy.access_control import check_client_uid, check_request_is_local, check_request_is_same_origin
from devkit.proxy.client_connection import ClientConnection
from devkit.proxy.document import BodyRewriter, DocumentRewriter, FetchedPages, is_navigation
from devkit.proxy.error_responses import build_app_down_response, build_error_response
from devkit.proxy.relay import Relay
from devkit.proxy.service_worker import ServiceWorkerScript
lazy from devkit.auth.database_policy import require_local_database
lazy from devkit.proxy.certificate import create_server_context

DashboardHandler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]
ResolveProjectUpstream = Callable[[Project], tuple[str, str, int]]

_AUTH_ENDPOINTS = ("log-me-in", "log-me-out", "sudo")
_DEFAULT_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "X-Frame-Options": "SAMEORIGIN"}
_MAX_POST_BYTES = 4 << 20
_POST_TIMEOUT_SECONDS = 30


class ProxyServer:
    """`handle_dashboard_request` serves the paths under `/__dev` that are not the proxy's own."""

    def __init__(
        self,
        get_project: Callable[[], Project],
        resolve_upstream: ResolveProjectUpstream,
        handle_dashboard_request: DashboardHandler,
    ) -> None:
        self._get_project = get_project
        self._create_relay = partial(Relay, lambda: resolve_upstream(get_project()), FetchedPages())
        self._handle_dashboard_request = handle_dashboard_request
        self._console_logger = ConsoleLogger(get_project)
        self._server = web.Server(self._handle_request, handler_cancellation=True)
        self._tls: tuple[list[str], asyncio.Future[ssl.SSLContext]] | None = None

    async def handle_connection(self, client: socket.socket, uses_tls: bool) -> None:
        context = await self._get_tls_context() if uses_tls else None
        connection = partial(ClientConnection, self._server, self._create_relay(), uses_tls)
        await asyncio.get_running_loop().connect_accepted_socket(connection, client, ssl=context)

    async def close(self) -> None:
        for connection in self._server.connections:
            if connection.transport:
                connection.transport.abort()
        await asyncio.sleep(0)
        await self._server.shutdown(1)
        await self._console_logger.flush()

    async def _get_tls_context(self) -> ssl.SSLContext:
        project = self._get_project()
        if not self._tls or self._tls[0] != project.config.dev.hosts:
            self._tls = (
                project.config.dev.hosts,
                asyncio.ensure_future(asyncio.to_thread(create_server_context, project)),
            )
        try:
            return await asyncio.shield(self._tls[1])
        except OSError as error:
            self._tls = None
            project.append_log("devkit", f"error: the proxy has no certificate: {error}")
            raise

    async def _handle_request(self, request: web.BaseRequest) -> web.StreamResponse:
        connection = request.protocol
        assert isinstance(connection, ClientConnection)
        try:
            if request.path.startswith("/__dev") and request.path[6:7] in ("", "/"):
                return await self._handle_dev_request(request, connection)
            if denial := await self._check_app_target(request, connection):
                return _reject_request(request, denial, 403)
            return await self._forward_request(request, connection)
        except web.HTTPException as response:
            _add_default_headers(response)
            raise
        except Exception as exception:
            if request.writer.output_size > 0:
                raise
            error = translate_error(exception)
            return _reject_request(request, error, 400 if isinstance(error, UsageError) else 500)

    async def _check_owner(self, request: web.BaseRequest, connection: ClientConnection) -> UsageError | None:
        """The error for `request`, unless the checkout's owner sent it from this machine."""
        project = self._get_project()
        return check_request_is_local(request.headers, project.config.dev.hosts) or check_client_uid(
            await connection.find_client_uid(), project.root
        )

    async def _check_app_target(self, request: web.BaseRequest, connection: ClientConnection) -> UsageError | None:
        """The error for a request that would reach `.amp/`, or the app's own `/__dev`, through the app."""
        if not targets.mentions_reserved_name(request.raw_path):
            return None
        project = self._get_project()
        repository = project.repository
        root = repository.worktree_root if repository and ".amp" in repository.worktree_root.parts else project.root
        path, _, query = request.raw_path.partition("?")
        # An image optimizer reads the file that a query names, but the owner may also be searching for that text.
        if targets.names_state_directory(path, root) or (
            targets.names_state_directory(query, root) and await self._check_owner(request, connection)
        ):
            return UsageError(
                "door-private-path",
                "the proxy does not forward requests for .amp/, which holds the log and artifacts",
                "run `devkit logs`, or open /__dev",
            )
        if targets.resolves_to_dev_endpoint(request.rel_url.raw_path):
            denial = await self._check_owner(request, connection) or check_request_is_same_origin(
                request.headers, strict=True
            )
            return denial or await self._check_app_database()
        return None

    async def _check_app_database(self) -> UsageError | None:
        """The error for a request to the app's own sign-in endpoints while its database is remote."""
        try:
            await asyncio.to_thread(require_local_database, self._get_project())
        except UsageError as error:
            return error
        return None

    async def _forward_request(self, request: web.BaseRequest, connection: ClientConnection) -> web.StreamResponse:
        rewriter: BodyRewriter | None = None
        if request.headers.get("Service-Worker") == "script" and request.method == "GET":
            if not check_request_is_local(request.headers, self._get_project().config.dev.hosts):
                rewriter = ServiceWorkerScript()
        elif is_navigation(request.headers) and request.method != "HEAD":
            config = self._get_project().config
            if not check_request_is_local(request.headers, config.dev.hosts):
                if config.https and not request.secure:
                    raise web.HTTPTemporaryRedirect(request.url.with_scheme("https"))
                rewriter = DocumentRewriter(_get_origin(request), is_declared="Sec-Fetch-Dest" in request.headers)
        try:
            return await connection.relay.forward_request(request, rewriter)
        except DevkitError as error:
            return await self._build_app_down_response(request, connection, error)

    async def _build_app_down_response(
        self, request: web.BaseRequest, connection: ClientConnection, error: DevkitError
    ) -> web.Response:
        is_owner = not await self._check_owner(request, connection)
        if is_owner:
            error = ProjectError(error.code, self._get_project().mask(error.message), error.fix)
        else:  # the message may quote the log
            error = ProjectError("app-down", "the app is down", "try again later")
        return _add_default_headers(build_app_down_response(request, error, auto_reload=is_owner))

    async def _handle_dev_request(self, request: web.BaseRequest, connection: ClientConnection) -> web.StreamResponse:
        is_auth_endpoint = request.path[7:].partition("/")[0] in _AUTH_ENDPOINTS
        denial = await self._check_owner(request, connection)
        if not denial and not _allows_cross_origin(request):
            denial = check_request_is_same_origin(request.headers, strict=is_auth_endpoint)
        if denial:
            return _reject_request(request, denial, 403)
        if is_auth_endpoint and self._get_project().config.dev.login == "app":
            if denial := await self._check_app_database():
                return _reject_request(request, denial, 403)
            return await self._forward_request(request, connection)
        return _add_default_headers(await self._route_dev_request(request))

    async def _route_dev_request(self, request: web.BaseRequest) -> web.StreamResponse:
        match request.path:
            case script.SCRIPT_PATH:
                return _serve_console_script(request)
            case script.LOG_PATH:
                return await self._handle_console_post(request)
            case "/__dev/up":
                return await self._handle_health_poll(request)
            case _:
                return await self._handle_dashboard_request(request)

    async def _handle_console_post(self, request: web.BaseRequest) -> web.Response:
        if request.method != "POST":
            raise web.HTTPMethodNotAllowed(request.method, ["POST"])
        try:
            async with asyncio.timeout(_POST_TIMEOUT_SECONDS):
                body = await request.clone(client_max_size=_MAX_POST_BYTES).read()
            reports = msgspec.json.decode(body, type=list[ConsoleReport])
        except (ValueError, RecursionError, TimeoutError) as error:
            raise UsageError(
                "bad-report",
                f"the body is not a list of console reports: {str(error) or 'it timed out'}",
                "reload the page",
            ) from None
        for report in reports:
            if self._console_logger.try_acquire(report.level):
                self._console_logger.add_report(report, _get_origin(request))
        return web.Response(status=204)

    async def _handle_health_poll(self, request: web.BaseRequest) -> web.Response:
        """Always responds with 200, because a browser logs each failed poll."""
        try:
            await self._create_relay().check_upstream(request.host)
        except DevkitError as error:
            return web.json_response(
                {"up": False, "message": self._get_project().mask(error.message), "fix": error.fix}
            )
        return web.json_response({"up": True})


def _allows_cross_origin(request: web.BaseRequest) -> bool:
    """Return whether `request` only loads the console script or opens the dashboard as a top-level page."""
    is_top_level = request.headers.get("Sec-Fetch-Dest") in ("document", None)
    opens_dashboard = is_top_level and request.path in ("/__dev", "/__dev/")
    return request.method == "GET" and (opens_dashboard or request.path == script.SCRIPT_PATH)


def _serve_console_script(request: web.BaseRequest) -> web.Response:
    is_current_version = request.raw_path == script.get_versioned_url()
    headers = {"Cache-Control": "max-age=31536000, immutable"} if is_current_version else {}
    return web.Response(text=script.get_injected_script(), content_type="text/javascript", headers=headers)


def _reject_request(request: web.BaseRequest, error: DevkitError, status: int) -> web.Response:
    return _add_default_headers(build_error_response(request, error, status))


def _get_origin(request: web.BaseRequest) -> str:
    return f"{request.scheme}://{request.host}"


def _add_default_headers[R: web.StreamResponse](response: R) -> R:
    if not response.prepared:
        for name, value in _DEFAULT_HEADERS.items():
            response.headers.setdefault(name, value)
    return response
