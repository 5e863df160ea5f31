"""Reads and changes the cookies and local storage of a Playwright context."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
lazy from playwright.async_api import BrowserContext, Cookie, Error, Page

from devkit.auth.credentials import Credentials, is_secure

type PageCloser = Callable[[Page], Awaitable[None]]

BLANK_PATH = "/__dev/blank"
_READ_CONTENT_SCRIPT = (Path(__file__).parent / "read_content.js").read_text()
_USER_AGENT_TIMEOUT_SECONDS = 2
_PAGE_READ_TIMEOUT_SECONDS = 1


class BrowserClient:
    """`context` as a client of `origin`. `close_page` closes the temporary pages that this class opens."""

    def __init__(self, context: BrowserContext, origin: str, close_page: PageCloser) -> None:
        self.context, self.origin = context, origin
        self._close_page = close_page
        self._user_agent: str | None = None
        host = urlsplit(origin).hostname or ""
        self._cookie_domain = f"[{host}]" if ":" in host else host

    def with_origin(self, origin: str) -> BrowserClient:
        return BrowserClient(self.context, origin, self._close_page)

    async def apply_credentials(self, credentials: Credentials) -> None:
        cookies: list[Any] = [
            {
                "name": name,
                "value": cookie.value,
                "domain": self._cookie_domain,
                "path": cookie.path,
                "expires": _get_expiry(cookie.value, cookie.max_age),
                "httpOnly": cookie.http_only,
                "secure": is_secure(name),
                "sameSite": "Lax",
            }
            for name, cookie in credentials.cookies.items()
        ]
        await self.context.add_cookies(cookies)
        if credentials.local_storage:
            async with self.open_blank_page() as page:
                for key, value in credentials.local_storage.items():
                    if value is None:
                        await page.local_storage.remove_item(key)
                    else:
                        await page.local_storage.set_item(key, value)

    async def list_cookies(self) -> list[Cookie]:
        """The cookies that apply to the host of `origin`, on any path."""
        host = self._cookie_domain
        return [
            cookie
            for cookie in await self.context.cookies()
            if cookie["domain"] == host or (cookie["domain"].startswith(".") and f".{host}".endswith(cookie["domain"]))
        ]

    @asynccontextmanager
    async def open_blank_page(self) -> AsyncIterator[Page]:
        """A page of `origin` that sends no request. Setting a storage state instead would also drop passkeys."""
        async with self._open_page() as page:
            await page.route(
                lambda url: urlsplit(url).path == BLANK_PATH,
                lambda route: route.fulfill(content_type="text/html", body=""),
            )
            await page.goto(self.origin + BLANK_PATH)
            yield page

    async def get_user_agent(self) -> str:
        if self._user_agent is None and self.context.pages:
            with suppress(TimeoutError):
                async with asyncio.timeout(_USER_AGENT_TIMEOUT_SECONDS):
                    self._user_agent = await self.context.pages[0].evaluate("navigator.userAgent")
        if self._user_agent is None:
            async with self._open_page() as page:
                self._user_agent = str(await page.evaluate("navigator.userAgent"))
        return self._user_agent

    async def has_local_storage_keys(self, keys: set[str]) -> bool:
        """True also if no page can be asked, because none is at `origin` or it hangs or is navigating."""
        if keys and (page := self._find_page()):
            with suppress(TimeoutError, Error):
                async with asyncio.timeout(_PAGE_READ_TIMEOUT_SECONDS):
                    return keys <= {item["name"] for item in await page.local_storage.items()}
        return True

    async def read_page_content(self) -> tuple[str, str] | None:
        """The result of `read_content.js` in the newest page at `origin`, or None if that cannot be read."""
        if page := self._find_page():
            with suppress(TimeoutError, Error, msgspec.ValidationError):
                async with asyncio.timeout(_PAGE_READ_TIMEOUT_SECONDS):
                    return msgspec.convert(await page.evaluate(_READ_CONTENT_SCRIPT), tuple[str, str])
        return None

    def _find_page(self) -> Page | None:
        return next((page for page in reversed(self.context.pages) if page.url.startswith(self.origin + "/")), None)

    @asynccontextmanager
    async def _open_page(self) -> AsyncIterator[Page]:
        page = await self.context.new_page()
        try:
            yield page
        finally:
            await self._close_page(page)


def _get_expiry(value: str, max_age: int | None) -> float:
    """Playwright's `expires`: a time in the past removes the cookie, and -1 keeps it until the context closes."""
    if not value:
        return 1
    return -1 if max_age is None else time.time() + max_age
