"""OAuth for MCP servers that have a URL. Each `server` argument has its variables expanded.

The MCP SDK implements the protocol, and refreshes an expired token once across processes. It is slow to import, so it
loads only when a server has tokens or is used.
"""

import asyncio
import contextlib
import logging
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

lazy import httpx2
lazy from mcp.client import oauth as sdk
lazy from mcp.client.oauth import Challenge, OAuthError, OAuthUnavailableError, UserAuth

from devkit.agents.definitions.mcp_config import McpServer
from devkit.agents.definitions.token_store import TokenStore
from devkit.project import Checkout

RESPONSE_TIMEOUT_SECONDS = 5
_INITIALIZE_REQUEST = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "devkit", "version": "1"}},
}

# The SDK's warnings duplicate devkit's errors, and would go to stderr.
logging.getLogger("mcp.client.oauth").addHandler(logging.NullHandler())


class AuthStatus(NamedTuple):
    state: Literal["signed-in", "open", "signed-out", "failing"]
    reason: str

    @property
    def is_connected(self) -> bool:
        return self.state in ("signed-in", "open")


def is_connected(checkout: Checkout, server: McpServer) -> bool:
    return asyncio.run(fetch_auth_status(checkout, server)).is_connected


def list_secrets(checkout: Checkout) -> list[str]:
    """Return the stored tokens and client secrets, for masking."""
    return TokenStore(checkout).list_secrets()


def create_auth(checkout: Checkout, server: McpServer) -> UserAuth | None:
    """Return the auth for `server`. It reads the store for each request, so it picks up a later sign-in."""
    return None if has_own_credentials(server) else create_user_auth(checkout, server)


def has_own_credentials(server: McpServer) -> bool:
    return "authorization" in map(str.lower, server.headers) or "@" in urlsplit(server.url).netloc


def create_user_auth(checkout: Checkout, server: McpServer) -> UserAuth:
    token_store = TokenStore(checkout)

    async def get_server_settings(_: sdk.AuthContext) -> sdk.ServerSettings:
        registration, client = token_store.load_registration(server.url), None
        if registration.client_id:
            secret = registration.client_secret or None
            client = sdk.RegisteredClient(
                issuer=registration.issuer, client_id=registration.client_id, client_secret=secret
            )
        return sdk.ServerSettings(client=client, allow_fixed_redirect_uri=bool(client), token_timeout=10)

    async def require_user_sign_in(_: UserAuth, challenge: Challenge | None) -> None:
        requirement = "a sign-in"
        if challenge and challenge.insufficient_scope:
            requirement, registration = "more permissions", token_store.load_registration(server.url)
            registration.requested_scopes = sorted({*registration.requested_scopes, *challenge.scopes})
            await asyncio.to_thread(token_store.save_registration, server.url, registration)
        raise sdk.AuthorizationRequiredError(
            f"it needs {requirement}; the user must run `devkit agents connect {server.id}`"
        )

    app = sdk.OAuthApp(
        "devkit",
        store=token_store,
        authorization_handler=require_user_sign_in,
        server_settings=get_server_settings,
        http_client_factory=lambda: _create_http_client(server),
    )
    return app.auth(server.url, user_id="user")


async def fetch_auth_status(checkout: Checkout, server: McpServer) -> AuthStatus:
    """Probe `server`, because a stored token may be revoked or unnecessary. Refreshes an expired token."""
    token_store = TokenStore(checkout)
    try:
        uses_configured_credentials = has_own_credentials(server)
        if has_tokens := not uses_configured_credentials and token_store.has_tokens(server.url):
            status = await _probe_with_tokens(checkout, server)
        else:
            status = await _probe_server(server, None)
    except TimeoutError, httpx2.TimeoutException:
        return AuthStatus("failing", f"it gave no answer in {RESPONSE_TIMEOUT_SECONDS} s")
    except httpx2.UnsupportedProtocol, httpx2.InvalidURL, httpx2.LocalProtocolError, ValueError:
        return AuthStatus("failing", "its url or one of its headers is not valid")  # quoting either could show a secret
    except (httpx2.HTTPError, OSError) as error:
        return AuthStatus("failing", f"it cannot be reached: {str(error) or type(error).__name__}")
    has_pending_scopes = has_tokens and bool(token_store.load_registration(server.url).requested_scopes)
    return _interpret_status(status, has_tokens, has_pending_scopes, uses_configured_credentials)


def _interpret_status(
    status: int, has_tokens: bool, has_pending_scopes: bool, uses_configured_credentials: bool
) -> AuthStatus:
    """Convert `status`, a result of `_probe_server`."""
    if status == 200:
        if has_pending_scopes:
            return AuthStatus("signed-out", "it asks for more permissions")
        return AuthStatus("signed-in", "signed in") if has_tokens else AuthStatus("open", "no sign-in is needed")
    if status in (401, 403) and uses_configured_credentials:
        return AuthStatus("failing", f"it refuses the credentials in its configuration (HTTP {status})")
    if status in (401, 403):
        return AuthStatus(
            "signed-out", "the sign-in has expired or was revoked" if has_tokens else "it needs a sign-in"
        )
    return AuthStatus("failing", f"it answers HTTP {status}" if status else "it does not answer as an MCP server")


async def _probe_with_tokens(checkout: Checkout, server: McpServer) -> int:
    try:
        return await _probe_server(server, create_user_auth(checkout, server))
    except OAuthUnavailableError as error:
        raise ConnectionError(f"the sign-in could not be renewed: {error}") from None
    except OAuthError:
        return 401


async def _probe_server(server: McpServer, auth: UserAuth | None) -> int:
    """Send `initialize`. Returns 200 if an MCP server accepts it, 0 if another server does, else the status."""
    headers = httpx2.Headers({"Accept": "application/json, text/event-stream"})
    headers.update(server.headers)
    method, body = ("GET", None) if server.type == "sse" else ("POST", _INITIALIZE_REQUEST)
    async with _create_http_client(server) as client, asyncio.timeout(RESPONSE_TIMEOUT_SECONDS):
        request = client.build_request(method, server.url, headers=headers, json=body)
        for _ in range(3):
            response = await client.send(request, stream=True, auth=auth or httpx2.USE_CLIENT_DEFAULT)
            async with contextlib.aclosing(response):
                content_type = response.headers.get("Content-Type", "")
                first_chunk = await anext(response.aiter_bytes(), b"") if "json" in content_type else b""
            # Follow a redirect such as /mcp to /mcp/, but never send credentials to another origin.
            if not (redirect := response.next_request) or redirect.url.origin != request.url.origin:
                break
            request, auth = redirect, None
        if session := response.headers.get("Mcp-Session-Id"):
            with contextlib.suppress(httpx2.HTTPError):
                session_headers = {
                    name: value for name, value in request.headers.items() if not name.startswith("content-")
                }
                await client.delete(request.url, headers={**session_headers, "mcp-session-id": session})
    # A server that supports only a newer revision returns a JSON-RPC error, but only after authorizing the request.
    if response.status_code in (200, 400) and (
        "event-stream" in content_type or b'"jsonrpc"' in first_chunk or b"result" in first_chunk
    ):
        return 200
    return 0 if response.is_success else response.status_code


def _create_http_client(server: McpServer) -> httpx2.AsyncClient:
    host = urlsplit(server.url).hostname or ""
    is_loopback = host in ("127.0.0.1", "::1") or f".{host}".endswith(".localhost")
    return httpx2.AsyncClient(
        timeout=RESPONSE_TIMEOUT_SECONDS, trust_env=not is_loopback
    )  # an HTTP proxy cannot reach loopback
