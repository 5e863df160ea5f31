"""The ways to create a session, behind one interface. `create_login_mode` selects the one that `dev.login` names."""

import asyncio
from contextlib import suppress
from typing import Protocol

import msgspec
import psutil

from devkit.auth import app_endpoints
from devkit.auth.app_server import list_service_processes
from devkit.auth.browser_context import BrowserClient
from devkit.auth.credentials import Credentials
from devkit.auth.login import LOGIN_TIMEOUT_SECONDS, ClientInfo, CommandLogin
from devkit.auth.session_verifier import SessionVerifier
from devkit.core.errors import DevkitError
from devkit.frameworks import registry
from devkit.project import Project
from devkit.project.config import LoginCommand

_PREFLIGHT_CLIENT = ClientInfo("http://localhost")


class Login(msgspec.Struct):
    """A new session, and the conditions under which another context may use it."""

    credentials: Credentials
    server_processes: list[psutil.Process]  # once one exits, the app may have lost its sessions or changed its secret
    bound_user_agent: str | None = None  # set if the app accepts the session from this User-Agent only
    service: str = ""  # the service whose sessions `verifier` can verify
    verifier: SessionVerifier | None = None


class LoginMode(Protocol):
    @property
    def name(self) -> str: ...

    async def sign_in(self, client: BrowserClient, email: str, *, reusable: bool) -> Login:
        """Create a session for `email` at `client.origin`. `reusable` asks for a verifier, if the mode has one."""

    def check_user(self, email: str | None) -> list[str]:
        """Raise unless `email` can sign in, and leave no session. Returns the app's users, if they can be listed."""


def create_login_mode(project: Project, origin: str = "", timeout: float = LOGIN_TIMEOUT_SECONDS) -> LoginMode:
    """Blocks while it looks for the app's server. Of several apps, `origin` selects one."""
    match project.config.dev.login:
        case "app":
            return AppEndpointMode(project, timeout)
        case LoginCommand():
            return CommandMode(project, CommandLogin(project, origin, timeout))
        case _:
            return AdapterMode(project, CommandLogin(project, origin, timeout))


class AdapterMode:
    """A login command that devkit ships, run by the app's interpreter."""

    def __init__(self, project: Project, command: CommandLogin) -> None:
        self.name = command.kind
        self._project, self._command = project, command

    async def sign_in(self, client: BrowserClient, email: str, *, reusable: bool) -> Login:
        client_info = ClientInfo(client.origin, user_agent=await client.get_user_agent())
        verifier = SessionVerifier() if reusable else None
        try:
            return await asyncio.to_thread(self._create_login, email, client_info, verifier)
        except BaseException:
            if verifier:
                verifier.close()
            raise

    def check_user(self, email: str | None) -> list[str]:
        return self._command.list_users(email, _PREFLIGHT_CLIENT)

    def _create_login(self, email: str, client_info: ClientInfo, verifier: SessionVerifier | None) -> Login:
        adapter = registry.get_login_adapter(self.name)
        credentials = self._command.sign_in(email, client_info, verifier)
        if verifier and not verifier.initial_identity:
            verifier.close()
            verifier = None
        # Only a verifier can tell whether a reload has changed the settings on which the session depends.
        include_listeners = not (adapter.survives_reload and verifier)
        return Login(
            credentials,
            list_service_processes(self._project, include_listeners=include_listeners),
            client_info.user_agent if adapter.binds_user_agent else None,
            self._command.service,
            verifier,
        )


class CommandMode:
    """The project's own login command."""

    name = "command"

    def __init__(self, project: Project, command: CommandLogin) -> None:
        self._project, self._command = project, command

    async def sign_in(self, client: BrowserClient, email: str, *, reusable: bool) -> Login:
        client_info = ClientInfo(client.origin, user_agent=await client.get_user_agent())
        credentials = await asyncio.to_thread(self._command.sign_in, email, client_info)
        return Login(credentials, await asyncio.to_thread(list_service_processes, self._project))

    def check_user(self, email: str | None) -> list[str]:
        if email:
            cookie = self._command.sign_in(email, _PREFLIGHT_CLIENT).format_cookie_header()
            with suppress(DevkitError):  # a command need not implement `logout`
                self._command.sign_out(msgspec.structs.replace(_PREFLIGHT_CLIENT, cookie=cookie))
        return []


class AppEndpointMode:
    """The app's own /__dev/log-me-in."""

    name = "app"

    def __init__(self, project: Project, timeout: float) -> None:
        self._project, self._timeout = project, timeout

    async def sign_in(self, client: BrowserClient, email: str, *, reusable: bool) -> Login:
        credentials = await app_endpoints.sign_in(client, self._project, email)
        return Login(credentials, await asyncio.to_thread(list_service_processes, self._project))

    def check_user(self, email: str | None) -> list[str]:
        if email:
            app_endpoints.check_user(self._project, email, self._timeout)
        return []
