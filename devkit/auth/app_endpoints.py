"""`login = "app"`: the app serves /__dev/log-me-in, /__dev/log-me-out and /__dev/sudo itself."""

import asyncio
import re
import time
from contextlib import suppress
from urllib.parse import quote, urljoin, urlsplit

lazy from playwright.async_api import APIResponse, Error, Page

from devkit.auth.browser_context import BLANK_PATH, BrowserClient
from devkit.auth.credentials import Cookie, Credentials, LoginCommandOutput, build_credentials
from devkit.auth.database_policy import require_local_database
from devkit.core import http_client
from devkit.core.errors import ProjectError, UsageError
from devkit.project import Project
from devkit.services.addresses import resolve_upstream

_REQUEST_TIMEOUT_MS = 60_000  # a dev server may have to compile the endpoint
_SCRIPT_TIMEOUT_MS = 3000
_MAX_REDIRECTS = 10
_MAX_BODY_BYTES = 20_000


async def sign_in(client: BrowserClient, project: Project, email: str) -> Credentials:
    """Sign `client` in as `email`, and return the cookies and local storage that the app set."""
    await asyncio.to_thread(require_local_database, project)
    is_subdomain = (urlsplit(client.origin).hostname or "").endswith(".localhost")
    url = f"{client.origin}{_format_login_path(email)}?returnTo={BLANK_PATH}"
    try:
        has_run_scripts = await (_load_endpoint if is_subdomain else _request_endpoint)(client, project, email, url)
    except Error as error:
        reason = project.mask(error.message.partition("\n")[0])
        message = f"{_format_login_path(email)} gave no answer: {reason}"
        raise ProjectError("login-failed", message, "devkit status") from None
    output = LoginCommandOutput()
    for cookie in await client.list_cookies():
        max_age = int(cookie["expires"] - time.time()) + 1 if cookie["expires"] > 0 else None
        output.cookies[cookie["name"]] = Cookie(cookie["value"], cookie["path"], max_age, cookie["httpOnly"])
    if has_run_scripts:
        async with client.open_blank_page() as page:
            output.local_storage = {item["name"]: item["value"] for item in await page.local_storage.items()}
    credentials = build_credentials(output)
    if credentials.is_empty():
        raise _create_empty_response_error(email)
    return credentials


def check_user(project: Project, email: str, timeout: float) -> None:
    """Raise unless the app signs `email` in. The session is then signed out."""
    service = project.front_service or next(filter(project.config.serves_pages, project.config.services), None)
    if not service:
        raise UsageError(
            "login-setup", 'login = "app", but no service serves pages', f"correct {project.config_source}"
        )
    require_local_database(project)
    upstream = resolve_upstream(project, service)
    origin = http_client.Origin(upstream.scheme, upstream.host, upstream.port)

    def send_request(path: str, headers: dict[str, str]) -> http_client.Response:
        return http_client.send_request(origin, path, headers=headers, timeout=timeout, max_body_bytes=_MAX_BODY_BYTES)

    try:
        response = send_request(_format_login_path(email), {})
        if response.status >= 400:
            raise _create_status_error(project, email, response.status, response.body)
        cookie = "; ".join(header.partition(";")[0] for header in response.get_header_values("Set-Cookie"))
        if not cookie and b"localStorage" not in response.body:
            raise _create_empty_response_error(email)
        send_request("/__dev/log-me-out", {"Cookie": cookie} if cookie else {})
    except OSError as error:
        raise ProjectError("login-failed", f"/__dev/log-me-in gave no answer: {error}", "devkit status") from None


def _format_login_path(email: str) -> str:
    return f"/__dev/log-me-in/{quote(email, safe='@')}"


async def _request_endpoint(client: BrowserClient, project: Project, email: str, url: str) -> bool:
    """Follow redirects from `url` up to, but not including, the `returnTo` page. Returns whether a script ran."""
    for _ in range(_MAX_REDIRECTS):
        response = await client.context.request.get(
            url, max_redirects=0, ignore_https_errors=True, timeout=_REQUEST_TIMEOUT_MS
        )
        if response.status >= 400:
            raise _create_status_error(project, email, response.status, await response.body())
        if "location" not in response.headers:
            if "html" not in response.headers.get("content-type", "") or b"<script" not in await response.body():
                return False
            await _run_scripts(client, url, response)
            return True
        url = urljoin(url, response.headers["location"])
        if urlsplit(url).path in (BLANK_PATH, "/") or not url.startswith(client.origin + "/"):
            break
    return False


async def _load_endpoint(client: BrowserClient, project: Project, email: str, url: str) -> bool:
    """Load `url` in Chromium, which resolves `*.localhost`. The resolver behind `context.request` may not."""
    async with client.open_blank_page() as page:
        response = await page.goto(url, wait_until="commit", timeout=_REQUEST_TIMEOUT_MS)
        if response and urlsplit(response.url).path not in (BLANK_PATH, "/"):
            if response.status >= 400:
                raise _create_status_error(project, email, response.status, await response.body())
            await _wait_for_script_redirect(page, response.url)
    return True


async def _run_scripts(client: BrowserClient, url: str, response: APIResponse) -> None:
    """Replay `response` in a page, since the endpoint at `url` may not be safe to request twice."""
    async with client.open_blank_page() as page:
        await page.route(lambda requested_url: requested_url == url, lambda route: route.fulfill(response=response))
        await page.goto(url, wait_until="commit", timeout=_REQUEST_TIMEOUT_MS)
        await _wait_for_script_redirect(page, url)


async def _wait_for_script_redirect(page: Page, url: str) -> None:
    with suppress(Error):
        await page.wait_for_url(lambda current: current != url, wait_until="commit", timeout=_SCRIPT_TIMEOUT_MS)


def _create_status_error(project: Project, email: str, status: int, body: bytes) -> ProjectError:
    html = body[:_MAX_BODY_BYTES].decode(errors="replace")
    text = " ".join(re.sub(r"(?is)<(script|style)\b.*?</\1>|<[^<>]*>", " ", html).split())
    message = f"the app answered {_format_login_path(email)} with {status}: {project.mask(text)[:400]}"
    if users := project.config.dev.users:
        message += f"\nknown users: {', '.join(users)}"
    fix = "seed that user or choose a known one; `devkit logs --errors` shows the app's side"
    return ProjectError("login-failed", message, fix)


def _create_empty_response_error(email: str) -> ProjectError:
    return ProjectError(
        "login-failed",
        f"the app set no cookie and no local storage at {_format_login_path(email)}",
        "add that endpoint to the app, or set another `login` in devkit.toml",
    )
