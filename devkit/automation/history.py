"""History navigation, for `back`, `forward` and `reload`."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from playwright.async_api import Error

from devkit.automation.step_context import StepContext
from devkit.core.errors import UsageError


async def require_entry(context: StepContext, offset: int) -> None:
    """Fail unless the tab's history has a page at `offset` from the current one."""
    urls, current_index = await context.session.tab.get_history()
    index = current_index + offset
    if not 0 <= index < len(urls) or urls[index] == "about:blank":
        raise UsageError("no-history", f"there is no page to go {context.step.verb} to", "devkit browser open PATH")


async def start_navigation(context: StepContext, page_method: Callable[..., Awaitable[object]]) -> None:
    with suppress(Error):  # the verdict reports a page that does not load
        await page_method(wait_until="commit", timeout=context.timeout * 1000)
