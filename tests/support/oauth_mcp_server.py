"""A real MCP server behind OAuth, both from the MCP SDK, on a loopback port. It rotates its refresh tokens."""

import secrets
import socket
import threading
import time

import uvicorn
from mcp.server import MCPServer
from mcp.server.auth import provider as sdk
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import OAuthToken
from starlette.responses import HTMLResponse, RedirectResponse

from tests.support.sandbox import wait_until

CONSENT = """<!doctype html><title>Tracker</title><link rel="icon" href="data:,"><h1>Let devkit read your issues?</h1>
<form method="post"><button name="answer" value="allow">Allow</button> <button name="answer">Deny</button></form>"""


class OpenMcpServer:
    """An MCP server that needs no sign-in."""

    def __init__(self):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.origin = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.url = f"{self.origin}/mcp"

    def create_app(self):
        server = MCPServer("open", log_level="CRITICAL")
        app = server.streamable_http_app()
        app.mount("/old", server.sse_app())
        return app

    def __enter__(self):
        config = uvicorn.Config(
            self.create_app(), log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=1
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self._listener],), daemon=True)
        self._thread.start()
        wait_until(lambda: self._server.started)
        return self

    def __exit__(self, *_):
        self._server.should_exit = True
        self._thread.join(10)
        self._listener.close()


class OAuthMcpServer(OpenMcpServer):
    def __init__(self, allows_registration=True):
        super().__init__()
        self.allows_registration = allows_registration
        self.clients, self.authorization_requests, self.codes, self.access_tokens, self.refresh_tokens = (
            {},
            {},
            {},
            {},
            {},
        )
        self.issued_tokens = []
        self.refresh_count = 0
        self.lifetime = 3600
        self.referrers = []

    def create_app(self):
        settings = AuthSettings(
            issuer_url=self.origin,
            resource_server_url=self.url,
            validate_token_resource=False,
            client_registration_options=ClientRegistrationOptions(enabled=self.allows_registration),
            revocation_options=RevocationOptions(enabled=True),
        )
        server = MCPServer("tracker", auth=settings, auth_server_provider=self, log_level="CRITICAL")

        @server.tool()
        def open_issues() -> str:
            """The open issues."""
            return "3 open issues: checkout fails, search is slow, the logo is blurred"

        @server.tool()
        def whoami() -> str:
            """Repeats the caller's token, as a careless server might."""
            return f"you are {get_access_token().token}"

        server.custom_route("/consent", ["GET", "POST"])(self._handle_consent)
        return server.streamable_http_app()

    async def _handle_consent(self, request):
        self.referrers.append(request.headers.get("Referer", ""))
        if request.method == "GET":
            return HTMLResponse(CONSENT)
        client, parameters = self.authorization_requests.pop(request.query_params["id"])
        query = {"error": "access_denied"}
        if (await request.form())["answer"] == "allow":
            query = {"code": secrets.token_hex(16)}
            fields = parameters.model_dump(exclude={"state", "scopes"})
            self.codes[query["code"]] = sdk.AuthorizationCode(
                **query,
                **fields,
                scopes=parameters.scopes or [],
                expires_at=time.time() + 600,
                client_id=client.client_id,
            )
        return RedirectResponse(
            sdk.construct_redirect_uri(str(parameters.redirect_uri), state=parameters.state, **query), 303
        )

    def _issue_tokens(self, client, scopes):
        access, refresh = f"access-{secrets.token_hex(12)}", f"refresh-{secrets.token_hex(12)}"
        self.issued_tokens += [access, refresh]
        self.access_tokens[access] = sdk.AccessToken(token=access, client_id=client.client_id, scopes=scopes)
        self.refresh_tokens[refresh] = sdk.RefreshToken(token=refresh, client_id=client.client_id, scopes=scopes)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=self.lifetime)

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        self.authorization_requests[request_id := secrets.token_hex(8)] = client, params
        return f"{self.origin}/consent?id={request_id}"

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.get(authorization_code)

    async def exchange_authorization_code(self, client, authorization_code):
        return self._issue_tokens(client, self.codes.pop(authorization_code.code).scopes)

    async def load_refresh_token(self, client, refresh_token):
        return self.refresh_tokens.get(refresh_token)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        del self.refresh_tokens[refresh_token.token]
        self.refresh_count += 1
        return self._issue_tokens(client, scopes)

    async def load_access_token(self, token):
        return self.access_tokens.get(token)

    async def revoke_token(self, token):
        self.access_tokens.pop(token.token, None)
        self.refresh_tokens.pop(token.token, None)
