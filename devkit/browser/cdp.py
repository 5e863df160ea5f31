"""Every Chrome DevTools Protocol call of the project. A call has no timeout of its own: the caller sets one."""

import asyncio
import base64
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from playwright.async_api import Browser, CDPSession, Error, FloatRect, Page
lazy from playwright.sync_api import Browser as SyncBrowser

_CLOSE_RETRY_SECONDS = 0.75  # Chromium gives a busy page 0.5 s to unload, and each request restarts that time
_CLOSE_TIMEOUT_SECONDS = 15
_VIRTUAL_AUTHENTICATOR = {
    "protocol": "ctap2",
    "transport": "internal",
    "hasResidentKey": True,
    "hasUserVerification": True,
    "isUserVerified": True,
}
_CERTIFICATE_ERROR_EVENT = "Security.certificateError"
_CERTIFICATE_ERROR_REPLY = "Security.handleCertificateError"
_CERTIFICATE_SETUP_COMMANDS: list[tuple[str, dict[str, bool]]] = [
    ("Security.enable", {}),
    ("Security.setOverrideCertificateErrors", {"override": True}),
]

# Takes the URL and the error type of a failed TLS handshake, and returns whether to continue.
type CertificateErrorHandler = Callable[[str, str], bool]


@dataclass(frozen=True)
class Evaluation:
    value: Any
    has_thrown: bool


@dataclass(frozen=True)
class VisualViewport:
    """In CSS pixels, relative to the document."""

    x: float
    y: float
    width: float
    height: float
    scale: float


async def open_page_session(page: Page) -> CDPSession:
    """The session also gives `page` a virtual passkey authenticator."""
    session = await page.context.new_cdp_session(page)
    await asyncio.gather(
        session.send("WebAuthn.enable"),
        session.send("WebAuthn.addVirtualAuthenticator", {"options": _VIRTUAL_AUTHENTICATOR}),
    )
    return session


async def navigate(session: CDPSession, url: str) -> str:
    """Returns when the response starts, with the network error if there is one."""
    return str((await session.send("Page.navigate", {"url": url})).get("errorText", ""))


async def stop_loading(session: CDPSession) -> None:
    await session.send("Page.stopLoading")


async def get_navigation_history(session: CDPSession) -> tuple[list[str], int]:
    """The URLs of the history entries, and the index of the current one."""
    history = await session.send("Page.getNavigationHistory")
    return [entry["url"] for entry in history["entries"]], history["currentIndex"]


async def subscribe_to_window_open(session: CDPSession, callback: Callable[[str], None]) -> None:
    session.on("Page.windowOpen", lambda event: callback(event["url"]))
    await session.send("Page.enable")


async def evaluate_expression(session: CDPSession, expression: str) -> Evaluation:
    parameters = {"expression": expression, "awaitPromise": True, "returnByValue": True}
    reply = await session.send("Runtime.evaluate", parameters)
    return Evaluation(reply["result"].get("value"), "exceptionDetails" in reply)


async def terminate_execution(session: CDPSession) -> None:
    await session.send("Runtime.terminateExecution")


async def get_visual_viewport(session: CDPSession) -> VisualViewport:
    metrics = (await session.send("Page.getLayoutMetrics"))["cssVisualViewport"]
    return VisualViewport(*(metrics[key] for key in ("pageX", "pageY", "clientWidth", "clientHeight", "scale")))


async def set_device_metrics(
    session: CDPSession, *, width: int, height: int, screen_height: int, is_mobile: bool
) -> None:
    metrics = {"width": width, "height": height, "screenWidth": width, "screenHeight": screen_height}
    await session.send("Emulation.setDeviceMetricsOverride", {**metrics, "deviceScaleFactor": 1, "mobile": is_mobile})


async def capture_png(
    session: CDPSession, clip: FloatRect | None = None, *, scale: float = 1, beyond_viewport: bool = False
) -> bytes:
    """`scale` and `beyond_viewport` apply to `clip`, which is relative to the document."""
    parameters: dict[str, object] = {"optimizeForSpeed": True}
    if clip:
        parameters |= {"clip": {**clip, "scale": scale}, "captureBeyondViewport": beyond_viewport}
    return base64.b64decode((await session.send("Page.captureScreenshot", parameters))["data"])


async def close_page(page: Page) -> None:
    """Chromium drops a close request that a navigation overtakes, and Playwright sends only one and waits for ever.

    A `page` that is still open after `_CLOSE_TIMEOUT_SECONDS` is left to close with its context.
    """
    closing = asyncio.create_task(page.close())
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSE_TIMEOUT_SECONDS):
                while not (await asyncio.wait([closing], timeout=_CLOSE_RETRY_SECONDS))[0]:
                    with suppress(Error):
                        session = await page.context.new_cdp_session(page)
                        target_id = (await session.send("Target.getTargetInfo"))["targetInfo"]["targetId"]
                        await session.send("Target.closeTarget", {"targetId": target_id})
                closing.result()
    finally:
        closing.cancel()


async def ping_browser(browser: Browser) -> None:
    """One round trip to the browser process."""
    await (await browser.new_browser_cdp_session()).detach()


async def handle_certificate_errors(browser: Browser, handler: CertificateErrorHandler) -> None:
    session = await browser.new_browser_cdp_session()

    async def on_certificate_error(event: dict[str, str]) -> None:
        with suppress(Error):  # the request or the browser may be gone
            await session.send(_CERTIFICATE_ERROR_REPLY, _build_certificate_reply(event, handler))

    session.on(_CERTIFICATE_ERROR_EVENT, on_certificate_error)
    for method, parameters in _CERTIFICATE_SETUP_COMMANDS:
        await session.send(method, parameters)


def handle_certificate_errors_sync(browser: SyncBrowser, handler: CertificateErrorHandler) -> None:
    session = browser.new_browser_cdp_session()

    def on_certificate_error(event: dict[str, str]) -> None:
        with suppress(Error):
            session.send(_CERTIFICATE_ERROR_REPLY, _build_certificate_reply(event, handler))

    session.on(_CERTIFICATE_ERROR_EVENT, on_certificate_error)
    for method, parameters in _CERTIFICATE_SETUP_COMMANDS:
        session.send(method, parameters)


def _build_certificate_reply(event: dict[str, str], handler: CertificateErrorHandler) -> dict[str, str]:
    is_accepted = handler(event["requestURL"], event["errorType"])
    return {"eventId": event["eventId"], "action": "continue" if is_accepted else "cancel"}
