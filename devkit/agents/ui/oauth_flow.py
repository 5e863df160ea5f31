"""One OAuth authorization with an MCP server, from the authorization URL to the stored tokens.

The callback goes to a loopback port that is opened for this flow only. The builder therefore needs no route without its
token, and the command line needs no builder.
"""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator, Iterator
from urllib.parse import parse_qs, urlsplit

from aiohttp import web
from mcp.client.oauth import OAuthError, OAuthUnavailableError, PreRegistrationRequiredError

from devkit.agents.definitions import oauth
from devkit.agents.definitions.mcp_config import McpServer
from devkit.agents.definitions.token_store import ClientRegistration, TokenStore
from devkit.agents.ui import loopback_server, pages
from devkit.core.errors import DevkitError, ProjectError, UsageError
from devkit.core.masking.masker import Masker
from devkit.project import Checkout

_STATIC_TOKEN_HINT = 'or put a token in its `headers`, as in "Authorization": "Bearer ${TOKEN}"'


class OAuthNotOfferedError(ProjectError):
    """The server offers no OAuth."""


class OAuthFlow:
    def __init__(self, checkout: Checkout, server: McpServer) -> None:
        self.server = server
        self.url = ""
        self._checkout = checkout
        self._token_store = TokenStore(checkout)
        self._auth = oauth.create_user_auth(checkout, server)
        self._session_id = secrets.token_hex(16)
        self._state = ""
        self._outcome: asyncio.Future[DevkitError | None] = asyncio.get_running_loop().create_future()

    async def register_client(self, client_id: str, secret: str, port: int) -> None:
        """Store the OAuth client that the user registered, bound to the server's current issuer."""
        registration = self._token_store.load_registration(self.server.url)
        self._token_store.save_registration(self.server.url, ClientRegistration())
        try:
            with self._translate_errors():
                issuer = (await self._auth.discover()).authorization_server.issuer
            registration = ClientRegistration(client_id, secret, issuer, port)
        finally:
            self._token_store.save_registration(self.server.url, registration)

    @contextlib.asynccontextmanager
    async def start_authorization(self, port: int | None = None) -> AsyncIterator[None]:
        """Listen for the callback on `port`. Inside the block, `self.url` is the authorization URL."""
        registration = self._token_store.load_registration(self.server.url)
        listener = loopback_server.bind_port(port or registration.port or 0)
        path = "/callback" if registration.client_id else "/{issuer_hash}/callback"
        redirect_uri = f"http://127.0.0.1:{listener.getsockname()[1]}{path}"
        app = web.Application()
        app.router.add_get("/{path:.*}", self._handle_callback)
        async with loopback_server.serve_application(app, listener):
            with self._translate_errors():
                request = await self._auth.start_authorization(
                    session_id=self._session_id,
                    redirect_uri=redirect_uri,
                    additional_scopes=registration.requested_scopes,
                )
            self.url, self._state = request.url, request.state
            yield

    async def wait_for_completion(self, timeout: float) -> None:
        await asyncio.wait([self._outcome], timeout=timeout)
        if not self._outcome.done():
            message = f"the sign-in to {self.server.id} was not finished within {timeout:g} s"
            raise ProjectError("connect-timeout", message, self._retry_command)
        if error := self._outcome.result():
            raise error

    async def finish_authorization(self, callback_url: str) -> bool:
        """Complete the flow with `callback_url`. Returns False if its `state` does not match."""
        try:
            state = parse_qs(urlsplit(callback_url).query).get("state", [""])[0]
        except ValueError:
            return False
        if not (self._state and secrets.compare_digest(state.encode(errors="replace"), self._state.encode())):
            return False
        failure = None
        try:
            with self._translate_errors():
                await self._auth.finish_authorization(callback_url, session_id=self._session_id)
            registration = self._token_store.load_registration(self.server.url)
            registration.requested_scopes = []
            self._token_store.save_registration(self.server.url, registration)
            if not (status := await oauth.fetch_auth_status(self._checkout, self.server)).is_connected:
                reason = status.reason if status.state == "failing" else "it refuses the new token"
                raise ProjectError(
                    "connect-failed", f"signed in to {self.server.id}, but {reason}", self._retry_command
                )
        except DevkitError as error:
            failure = error
        if not self._outcome.done():
            self._outcome.set_result(failure)
        return True

    async def _handle_callback(self, request: web.Request) -> web.Response:
        if not await self.finish_authorization(f"http://127.0.0.1{request.raw_path}"):
            return pages.render_error(
                UsageError("not-found", "this address is of no sign-in under way", self._retry_command)
            )
        if error := self._outcome.result():
            return pages.render_error(error)
        return pages.render_notice(f"{self.server.name} is connected", "You can close this tab.")

    @property
    def _retry_command(self) -> str:
        return f"devkit agents connect {self.server.id}"

    @contextlib.contextmanager
    def _translate_errors(self) -> Iterator[None]:
        server_id = self.server.id
        try:
            yield
        except PreRegistrationRequiredError as error:
            raise UsageError(
                "client-needed",
                f"{server_id} signs in through {error.issuer}, which only accepts apps that were registered with it",
                "register one with the redirect URI http://127.0.0.1:8976/callback, set MCP_CLIENT_SECRET if it has a "
                f"secret, and run `{self._retry_command} --client-id ID --port 8976`; {_STATIC_TOKEN_HINT}",
            ) from None
        except OAuthError as error:
            mask = Masker([*self._checkout.mask.values, *self._token_store.list_secrets()])
            description = " ".join("".join(filter(str.isprintable, mask(error.description or ""))).split())[:300]
            message = f"could not sign in to {server_id}: {mask(str(error))}" + (
                f" ({description})" if description else ""
            )
            if error.reason == "access_denied":
                raise ProjectError(
                    "connect-denied", f"the sign-in to {server_id} was declined", self._retry_command
                ) from None
            if error.reason == "metadata_not_found":
                raise OAuthNotOfferedError("connect-failed", message, f"check its url, {_STATIC_TOKEN_HINT}") from None
            is_unavailable = isinstance(error, OAuthUnavailableError)
            fix = (
                f"when it is back: {self._retry_command}"
                if is_unavailable
                else f"try `{self._retry_command}` again, {_STATIC_TOKEN_HINT}"
            )
            raise ProjectError("connect-failed", message, fix) from None
