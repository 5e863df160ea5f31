"""When Chromium is launched with its sandbox, which Playwright turns off by default."""

import os

from playwright.async_api import Error
from playwright.async_api import TimeoutError as PlaywrightTimeoutError

UNAVAILABLE_MESSAGE = "Chromium does not start with its sandbox on this machine, so it runs without one"


def should_request_sandbox() -> bool:
    """Chromium refuses to start as root with the sandbox on."""
    return os.geteuid() != 0


def should_retry_without_sandbox(error: Error) -> bool:
    """Whether the sandboxed browser exited. A launch timeout means load, and must not turn the sandbox off."""
    return should_request_sandbox() and not isinstance(error, PlaywrightTimeoutError)
