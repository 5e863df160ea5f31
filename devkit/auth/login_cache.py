"""Signs Playwright contexts in, and shares a session among them while there is evidence that the app accepts it.

A cached session is dropped before the load if it has expired, `[dev]` has changed or a server has restarted. After the
load it needs positive evidence: from its `SessionVerifier` if it has one, and otherwise from `PageHistory`.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import msgspec
lazy from playwright.async_api import BrowserContext

from devkit.auth.browser_context import BrowserClient, PageCloser
from devkit.auth.credentials import Credentials
from devkit.auth.login import LOGIN_TIMEOUT_SECONDS, validate_email
from devkit.auth.modes import Login, create_login_mode
from devkit.auth.page_history import PageDigest, PageHistory
from devkit.auth.scope import LoginScope, get_origin, require_deliverable_cookies, require_local_origin
from devkit.auth.session_verifier import SessionQuery, SessionVerifier
from devkit.core import processes
from devkit.core.errors import ProjectError
from devkit.project import Project
from devkit.project.config import DevConfig

_MIN_REMAINING_SECONDS = 15  # so that a session lasts through the page's load
_MAX_AGE_SECONDS = 600
_SIGN_IN_TIMEOUT_SECONDS = 2 * LOGIN_TIMEOUT_SECONDS + 10  # another caller's run of the command, then this one's


class _CachedLogin(msgspec.Struct):
    login: Login
    settings: DevConfig
    identity: str | None  # what a verifier must report for the session; None if there is no verifier
    created_at: float = msgspec.field(default_factory=time.monotonic)

    def is_unexpired(self, project: Project) -> bool:
        return (
            time.monotonic() - self.created_at < _MAX_AGE_SECONDS
            and time.time() + _MIN_REMAINING_SECONDS < self.login.credentials.expires
            and self.settings == project.config.dev
            and all(map(processes.is_alive, self.login.server_processes))
        )


class LoginCache:
    def __init__(self, *, close_page: PageCloser) -> None:
        self._close_page = close_page
        self._logins: dict[tuple[str, str], list[_CachedLogin]] = defaultdict(list)  # by email and origin
        self._histories: dict[str, PageHistory] = defaultdict(PageHistory)  # by email
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)  # by email
        self._verifiers: dict[str, SessionVerifier] = {}  # by service; the newest one serves every user

    async def sign_in(
        self,
        context: BrowserContext,
        project: Project,
        email: str,
        url: str,
        *,
        fresh: bool = False,
        scope: LoginScope | None = None,
    ) -> ContextLogin:
        """Sign in at the origin of `url`, and add it to `scope`. With `fresh`, no other context shares the session."""
        require_local_origin(project, get_origin(url))
        client = BrowserClient(context, get_origin(url), self._close_page)
        login = ContextLogin(self, client, project, validate_email(email), url, fresh, scope or LoginScope())
        await login.apply_session()
        return login

    def clear(self) -> None:
        """Call after a sign-out or sudo, which may have changed a cached session."""
        self._logins.clear()

    def close(self) -> None:
        """End the verifiers' processes, so that their sessions are not reused. The cache remains usable."""
        while self._verifiers:
            self._verifiers.popitem()[1].close()

    def get_history(self, email: str) -> PageHistory:
        return self._histories[email]

    async def acquire_login(self, request: ContextLogin, created_after: float) -> _CachedLogin:
        """A session for `request`: one created after the time `created_after`, or an older one that can be verified."""
        # Concurrent loads for one user wait for one run of the login command.
        async with self._locks[request.email]:
            if request.is_private:
                return await self._create_login(request)
            logins = self._logins[request.email, request.client.origin]
            logins[:] = [cached for cached in logins if cached.is_unexpired(request.project)]
            for cached in logins:
                user_agent = cached.login.bound_user_agent
                if user_agent is None or user_agent == await request.client.get_user_agent():
                    if cached.created_at >= created_after or self._is_verifiable(cached, request):
                        return cached
                    logins.remove(cached)
                    break
            logins.append(await self._create_login(request))
            return logins[-1]

    def discard_login(self, cached: _CachedLogin) -> None:
        for logins in self._logins.values():
            logins[:] = [other for other in logins if other is not cached]

    async def verify_session(self, cached: _CachedLogin, email: str, origin: str, cookie: str) -> bool:
        """Whether the header `cookie` identifies the user that `cached` identified when it was created."""
        verifier = self._verifiers.get(cached.login.service)
        query = SessionQuery(email, cookie, cached.login.bound_user_agent or "", origin)
        return verifier is not None and await asyncio.to_thread(verifier.identify_session, query) == cached.identity

    def _is_verifiable(self, cached: _CachedLogin, request: ContextLogin) -> bool:
        if cached.identity is None:
            return self._histories[request.email].is_stable(request.url)
        verifier = self._verifiers.get(cached.login.service)
        return verifier is not None and verifier.is_current()

    async def _create_login(self, request: ContextLogin) -> _CachedLogin:
        project, client = request.project, request.client
        mode = await asyncio.to_thread(create_login_mode, project, client.origin)
        login = await mode.sign_in(client, request.email, reusable=not request.is_private)
        project.append_log("devkit", f"signed in as {request.email}")
        if not login.verifier:
            return _CachedLogin(login, project.config.dev, None)
        if previous := self._verifiers.get(login.service):
            previous.close()
        self._verifiers[login.service] = login.verifier
        return _CachedLogin(login, project.config.dev, login.verifier.initial_identity)


class ContextLogin:
    """The sign-in of one context, made to load `url`. With `is_private`, its session is not cached."""

    def __init__(
        self,
        cache: LoginCache,
        client: BrowserClient,
        project: Project,
        email: str,
        url: str,
        is_private: bool,
        scope: LoginScope,
    ) -> None:
        self.client, self.project, self.email, self.url = client, project, email, url
        self.is_private, self.scope = is_private, scope
        self._cache = cache
        self._cached: _CachedLogin | None = None
        self._started_at = time.monotonic()
        self._was_renewed = False
        self._verification: asyncio.Task[bool] | None = None

    async def apply_session(self) -> None:
        """Put a session into the context. A reused one is verified concurrently with the load that follows."""
        async with _enforce_timeout():
            self._cached = cached = await self._cache.acquire_login(self, self._started_at)
            credentials = cached.login.credentials
            require_deliverable_cookies(self.client.origin, credentials)
            if cached.identity and self._is_reused():
                self._verification = asyncio.create_task(self._verify_cookie(credentials.format_cookie_header()))
            await self.client.apply_credentials(credentials)
            self.scope.add(self.client.origin, credentials)

    async def renew_if_expired(self, rejected: bool = False) -> bool:
        """Call after a load; `rejected` says that it ended in a 401 or on a sign-in page.

        If the result is True, load the page again and then call `record_page`.
        """
        assert self._cached
        pages = self.client.context.pages
        if pages and self.scope.should_extend_to(self.project, url := pages[-1].url):
            # The app redirected to another of its host names, such as a tenant's subdomain.
            await self._extend_to(get_origin(url))
            return True
        if self._was_renewed:
            return False
        if self.is_private:
            is_accepted = not rejected
        elif self._is_reused():
            is_accepted = not rejected and await self._confirm_session()
        else:
            if not rejected:
                await self.record_page()
            return False
        if is_accepted:
            return False
        self._cache.discard_login(self._cached)
        self._was_renewed = True
        await self.apply_session()
        return True

    async def record_page(self) -> None:
        """Remember the loaded page as evidence for later loads, if the session is new and has no verifier."""
        if self._cached and not (self.is_private or self._cached.identity or self._is_reused()):
            cookies = await self._read_session_cookies()
            if cookies is not None and (digest := await self._compute_page_digest(cookies)) is not None:
                self._cache.get_history(self.email).record_digest(self.url, digest)

    def _is_reused(self) -> bool:
        return self._cached is not None and self._cached.created_at < self._started_at

    async def _extend_to(self, origin: str) -> None:
        """Nothing checks the second load, so a session cached for `origin` is used only if its verifier accepts it."""
        self.client, self._verification = self.client.with_origin(origin), None
        await self.apply_session()
        assert self._cached
        if self._is_reused() and not (self._verification and await self._verification):
            self._cache.discard_login(self._cached)
            await self.apply_session()

    async def _confirm_session(self) -> bool:
        """Whether there is evidence that the app accepted the reused session for the loaded page."""
        cookies = await self._read_session_cookies()
        if cookies is None:
            return False
        if not self._verification:
            digest = await self._compute_page_digest(cookies)
            return digest is not None and self._cache.get_history(self.email).has_digest(self.url, digest)
        if not await self._verification:
            return False
        # A replaced cookie is either a refreshed session or an anonymous one.
        if self._list_replaced_cookies(cookies):
            return await self._verify_cookie("; ".join(map("=".join, cookies.items())))
        return True

    async def _verify_cookie(self, cookie: str) -> bool:
        assert self._cached
        return await self._cache.verify_session(self._cached, self.email, self.client.origin, cookie)

    def _get_credentials(self) -> Credentials:
        assert self._cached
        return self._cached.login.credentials

    async def _read_session_cookies(self) -> dict[str, str] | None:
        """The current values of the sign-in's cookies. None if the app has removed one, or a local storage key."""
        credentials = self._get_credentials()
        names = {name for name, cookie in credentials.cookies.items() if cookie.value}
        present = await self.client.list_cookies() if names else []
        cookies = {cookie["name"]: cookie["value"] for cookie in present if cookie["name"] in names and cookie["value"]}
        keys = {key for key, value in credentials.local_storage.items() if value}
        return cookies if cookies.keys() == names and await self.client.has_local_storage_keys(keys) else None

    def _list_replaced_cookies(self, cookies: dict[str, str]) -> list[str]:
        return sorted(name for name, value in cookies.items() if value != self._get_credentials().cookies[name].value)

    async def _compute_page_digest(self, cookies: dict[str, str]) -> PageDigest | None:
        if not (result := await self.client.read_page_content()):
            return None
        view, content = result
        return PageDigest(view, hash((content, *self._list_replaced_cookies(cookies))))


@asynccontextmanager
async def _enforce_timeout() -> AsyncIterator[None]:
    """Playwright sets no timeout on cookies and storage, and a script of the app can block them."""
    try:
        async with asyncio.timeout(_SIGN_IN_TIMEOUT_SECONDS):
            yield
    except TimeoutError:
        message = f"signing in did not finish in {_SIGN_IN_TIMEOUT_SECONDS} s"
        raise ProjectError("login-timeout", message, "devkit logs --errors") from None
