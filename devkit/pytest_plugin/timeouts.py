"""A timeout for calls of Playwright's sync API that take none."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Error

CALL_TIMEOUT_SECONDS = 30.0


@contextmanager
def limit_call_time(seconds: float | None = None) -> Iterator[None]:
    """Raises Playwright's `Error` after `seconds`. Each sync call is a task on Playwright's loop, and is cancelled."""
    seconds = seconds or CALL_TIMEOUT_SECONDS
    loop = asyncio.get_running_loop()
    existing_tasks = asyncio.all_tasks(loop)
    timer = loop.call_later(seconds, lambda: [task.cancel() for task in asyncio.all_tasks(loop) - existing_tasks])
    try:
        yield
    except asyncio.CancelledError:
        raise Error(f"the browser gave no answer in {seconds:g} s") from None
    finally:
        timer.cancel()
