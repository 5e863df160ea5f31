"""`devkit agents connect`: sign in to an MCP server from a terminal."""

import asyncio
import contextlib
import os
import threading
from typing import Literal

from devkit.agents import environment
from devkit.agents.definitions import mcp_config, oauth
from devkit.agents.definitions.mcp_config import McpServer
from devkit.agents.definitions.mcp_status import is_server_connected
from devkit.agents.definitions.token_store import ClientRegistration, TokenStore
from devkit.agents.ui import desktop
from devkit.core.errors import ProjectError, UsageError, find_closest_match
from devkit.core.result import Result
from devkit.project import Checkout
lazy from devkit.agents.ui.oauth_flow import OAuthFlow, OAuthNotOfferedError


class ConnectResult(Result):
    server: str
    action: Literal["connected", "reused", "forgotten"]
    connected: bool
    reason: str

    def text(self) -> str:
        verb = {"connected": "is connected", "reused": "is already connected", "forgotten": "is signed out"}
        return f"{self.server} {verb[self.action]}: {self.reason}"


def find_server(checkout: Checkout, server_id: str) -> McpServer:
    servers = mcp_config.load_mcp_servers(checkout)
    if server_id not in servers:
        closest = find_closest_match(server_id, servers)
        raise UsageError(
            "unknown-server",
            f"there is no MCP server {server_id[:80]!r}" + (f"; the closest is {closest!r}" if closest else ""),
            'see `devkit agents list`, or add it to .mcp.json: {"mcpServers": {"ID": {"url": "https://…"}}}',
        )
    return servers[server_id]


async def fetch_server_status(checkout: Checkout, server: McpServer) -> oauth.AuthStatus:
    """Return the status of `server`, a URL or a program, whose variables are not yet expanded."""
    env = await asyncio.to_thread(environment.build_agent_env, checkout)
    try:
        expanded = server.expand_variables(env)
    except UsageError as error:
        return oauth.AuthStatus("failing", error.message)
    if mcp_config.needs_approval(checkout, server, env):
        return oauth.AuthStatus(
            "signed-out", "its entry in .mcp.json sends it your variables; connect it to allow that"
        )
    if server.url:
        return await oauth.fetch_auth_status(checkout, expanded)
    if is_server_connected(checkout, server, env):
        return oauth.AuthStatus("open", "it is a local program, which needs no sign-in")
    reason = f"its program {server.command} was not found" if server.command else "it has neither a command nor a url"
    return oauth.AuthStatus("failing", reason)


async def connect_server(
    server_id: str,
    timeout: float = 300,
    *,
    again: bool = False,
    client_id: str | None = None,
    port: int | None = None,
    browse: bool = False,
) -> ConnectResult:
    checkout = Checkout.discover()
    mcp_config.approve_server(checkout, configured := find_server(checkout, server_id))
    env, status = environment.build_agent_env(checkout), await fetch_server_status(checkout, configured)
    server = configured.expand_variables(env)
    if status.state == "failing":
        file = ".mcp.json" if server.scope == "workspace" else TokenStore(checkout).directory.with_name("mcp.json")
        message = checkout.mask(f"{server_id} is not connected: {status.reason}")
        raise ProjectError("connect-failed", message, f"check that it is running, and its entry in {file}")
    if (
        oauth.has_own_credentials(server)
        or not server.url
        or (status.state == "signed-in" and not (again or client_id))
    ):
        return ConnectResult(server_id, "reused", True, status.reason)

    flow = OAuthFlow(checkout, server)
    try:
        if client_id:
            await flow.register_client(client_id, env.get("MCP_CLIENT_SECRET", ""), port or 0)
        async with flow.start_authorization(port):
            checkout.context.report_progress(
                f"open this link to sign in to {server_id}; waiting up to {timeout:g} s\n{flow.url}\n"
                "if the browser is on another machine, paste here the address that it fails to load at the end"
            )
            if browse:
                desktop.open_in_browser(checkout, flow.url)
            threading.Thread(
                target=_read_pasted_urls, args=(checkout, flow, asyncio.get_running_loop()), daemon=True
            ).start()
            await flow.wait_for_completion(timeout)
    except OAuthNotOfferedError:
        if status.state != "open":  # an open server may still offer OAuth for some of its tools
            raise
        return ConnectResult(server_id, "reused", True, status.reason)
    return ConnectResult(server_id, "connected", True, f"its tokens are in {TokenStore(checkout).directory}")


async def disconnect_server(server_id: str) -> ConnectResult:
    checkout = Checkout.discover()
    server, token_store = (
        find_server(checkout, server_id).expand_variables(environment.build_agent_env(checkout)),
        TokenStore(checkout),
    )
    reason = "no sign-in was stored"
    if token_store.has_tokens(server.url):
        revoked = await oauth.create_user_auth(checkout, server).delete_tokens()
        reason = "its tokens were revoked and deleted" if revoked else "its tokens were deleted, but not revoked"
    token_store.save_registration(server.url, ClientRegistration())
    return ConnectResult(
        server_id,
        "forgotten",
        (await fetch_server_status(checkout, find_server(checkout, server_id))).is_connected,
        reason,
    )


def _read_pasted_urls(checkout: Checkout, flow: OAuthFlow, loop: asyncio.AbstractEventLoop) -> None:
    """Pass each line of stdin to `flow` as its callback URL. Over SSH the browser cannot reach the callback port."""
    with contextlib.suppress(OSError, RuntimeError), open(0, "rb", buffering=0, closefd=False) as stdin:
        if stdin.isatty() and os.tcgetpgrp(0) != os.getpgrp():
            return  # reading would stop a background job with SIGTTIN
        for line in filter(bytes.strip, stdin):
            coroutine = flow.finish_authorization(line.decode(errors="replace").strip())
            if not asyncio.run_coroutine_threadsafe(coroutine, loop).result():
                checkout.context.report_progress("that address is not of this sign-in; paste all of the address bar")
