"""Keeps a session's user signed in on each of the checkout's host names."""

from dataclasses import dataclass

from devkit.auth.login_cache import LoginCache
from devkit.automation.step_context import StepContext


@dataclass(frozen=True)
class SessionLogin:
    context: StepContext
    login_cache: LoginCache

    async def sign_in(self, url: str) -> None:
        """Sign in at `url` with an uncached login, so that signing out here does not affect `shot --as`."""
        session = self.context.session
        assert session.user
        await self.login_cache.sign_in(
            session.profile.context, self.context.project, session.user, url, fresh=True, scope=session.login_scope
        )

    async def sign_in_if_needed(self, path: str) -> None:
        """Sign in unless the login already covers `path`. After a sign-out, only `--as` signs in again."""
        session = self.context.session
        if not session.user:
            return
        url, scope = self.context.resolve_url(path), session.login_scope
        if self.context.request.user:
            if not scope.covers(url) or await scope.is_signed_out(session.profile.context):
                await self.sign_in(url)
            return
        if scope.is_empty():
            await self.sign_in(session.site.url)
        await self.extend_to(url)

    async def extend_to(self, url: str) -> bool:
        """Sign in at `url` if it is on another of the checkout's host names, and return whether that happened."""
        session = self.context.session
        if not session.user or not session.login_scope.should_extend_to(self.context.project, url):
            return False
        if await session.login_scope.is_signed_out(session.profile.context):
            return False
        await self.sign_in(url)
        return True
