"""The status of each MCP server, refreshed in the background so that a slow server never delays a page."""

import asyncio
import importlib
import time
from collections.abc import Coroutine
from typing import Any, NamedTuple

from devkit.agents import environment
from devkit.agents.definitions import mcp_config, oauth
from devkit.agents.definitions.mcp_config import McpServer
from devkit.agents.definitions.token_store import TokenStore
from devkit.agents.ui import connect
from devkit.core.errors import DevkitError, ProjectError, UsageError, translate_error
from devkit.project import Checkout
lazy from devkit.agents.ui.oauth_flow import OAuthFlow

_STATUS_TTL_SECONDS = {"failing": 5, "signed-out": 30, "signed-in": 60, "open": 60}
_SIGN_IN_TIMEOUT_SECONDS = 600


class ConnectionRow(NamedTuple):
    id: str
    name: str
    state: str
    reason: str
    failure: DevkitError | None = None  # of the last sign-in


class _CachedStatus(NamedTuple):
    cache_key: tuple[McpServer, int]  # includes the token directory's mtime, so a sign-in elsewhere invalidates it
    expires_at: float
    status: oauth.AuthStatus


class ConnectionMonitor:
    def __init__(self) -> None:
        self._statuses: dict[str, _CachedStatus] = {}
        self._refreshing_ids: set[str] = set()
        self._failures: dict[str, DevkitError] = {}
        self._sign_in_tasks: dict[str, asyncio.Task[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def list_rows(self, checkout: Checkout) -> tuple[list[ConnectionRow], DevkitError | None]:
        try:
            configured = mcp_config.load_mcp_servers(checkout)
        except UsageError as error:
            return [], error
        directory, rows = TokenStore(checkout).directory, []
        tokens_mtime = directory.stat().st_mtime_ns if directory.exists() else 0
        for server_id, server in sorted(configured.items()):
            cached = self._statuses.get(server_id)
            if server_id not in self._refreshing_ids and not (
                cached and cached.cache_key == (server, tokens_mtime) and time.time() < cached.expires_at
            ):
                self._refreshing_ids.add(server_id)
                self._start_task(self._refresh_status(checkout, server, tokens_mtime))
            state, reason = cached.status if cached else ("checking", "checking…")
            rows.append(
                ConnectionRow(
                    server_id,
                    server.name,
                    state,
                    reason,
                    self._failures.get(server_id) if state == "signed-out" else None,
                )
            )
        return rows, None

    async def start_sign_in(self, checkout: Checkout, server_id: str) -> str:
        """Start an OAuth flow for `server_id`, replacing any earlier one, and return its authorization URL."""
        mcp_config.approve_server(checkout, configured := connect.find_server(checkout, server_id))
        self._statuses.pop(server_id, None)
        server = configured.expand_variables(environment.build_agent_env(checkout))
        if not server.url or oauth.has_own_credentials(server):
            raise ProjectError("connect-failed", f"{server_id} is allowed, and needs no sign-in", "close this tab")
        await asyncio.to_thread(importlib.import_module, "devkit.agents.ui.oauth_flow")
        if previous_task := self._sign_in_tasks.pop(server_id, None):
            previous_task.cancel()
            await asyncio.wait([previous_task])
        self._failures.pop(server_id, None)
        authorization_url: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._sign_in_tasks[server_id] = task = self._start_task(self._run_sign_in(checkout, server, authorization_url))
        futures: list[asyncio.Future[Any]] = [authorization_url, task]
        await asyncio.wait(futures, return_when=asyncio.FIRST_COMPLETED)
        if not authorization_url.done():
            raise self._failures.get(server_id) or ProjectError(
                "connect-failed", "a newer sign-in began", "close this tab"
            )
        return authorization_url.result()

    async def close(self, _: object) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _run_sign_in(self, checkout: Checkout, server: McpServer, authorization_url: asyncio.Future[str]) -> None:
        try:
            flow = OAuthFlow(checkout, server)
            async with flow.start_authorization():
                authorization_url.set_result(flow.url)
                await flow.wait_for_completion(_SIGN_IN_TIMEOUT_SECONDS)
        except Exception as error:
            self._failures[server.id] = translate_error(error)

    async def _refresh_status(self, checkout: Checkout, server: McpServer, tokens_mtime: int) -> None:
        try:
            if server.url:  # these slow imports would block the event loop
                await asyncio.to_thread(importlib.import_module, "mcp.client.oauth" if tokens_mtime else "httpx2")
            status = await connect.fetch_server_status(checkout, server)
        except Exception as error:
            status = oauth.AuthStatus("failing", translate_error(error).message)
        self._statuses[server.id] = _CachedStatus(
            (server, tokens_mtime), time.time() + _STATUS_TTL_SECONDS[status.state], status
        )
        self._refreshing_ids.discard(server.id)

    def _start_task(self, coroutine: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._tasks.add(task := asyncio.create_task(coroutine))
        task.add_done_callback(self._tasks.discard)
        return task
