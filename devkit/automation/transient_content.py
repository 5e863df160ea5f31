"""Content that appears and disappears while a step settles, such as a toast or a button that briefly says "Copied"."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from playwright.async_api import Error

from devkit.automation import snapshot_diff
from devkit.automation.dom import DocumentUnavailable
from devkit.automation.step_context import StepContext

_SAMPLE_INTERVAL_SECONDS = 0.25  # most steps settle before the first sample
_MAX_SAMPLES = 40
_MAX_NOTES = 3
_INVISIBLE_PREFIXES = ("(transparent)", "(off screen)")
_UNINFORMATIVE_SUFFIXES = ("…", "...", ":", "[disabled]")  # loading indicators and section titles


@asynccontextmanager
async def sample_snapshots(context: StepContext) -> AsyncIterator[None]:
    """Add periodic snapshots to `context.sampled_lines` while the body runs."""
    settled = asyncio.Event()
    sampler = asyncio.create_task(_sample_until(context, settled))
    try:
        yield
        settled.set()
        await asyncio.wait([sampler], timeout=1)  # a cancelled snapshot would assign refs without counting them
    finally:
        sampler.cancel()


async def _sample_until(context: StepContext, settled: asyncio.Event) -> None:
    for _ in range(_MAX_SAMPLES):
        with suppress(TimeoutError):
            await asyncio.wait_for(settled.wait(), _SAMPLE_INTERVAL_SECONDS)
            return
        with suppress(Error, DocumentUnavailable):
            if not context.session.tab.network.navigation_request:
                context.sampled_lines.update(_normalize_lines(await context.take_masked_snapshot()))


def report_transient_lines(context: StepContext, lasting_lines: list[str]) -> None:
    """Store the sampled lines that are not among `lasting_lines` in the session, and add notes for them."""
    lasting = set(_normalize_lines(lasting_lines))
    counts = context.sampled_lines
    transient = [line for line in counts if line not in lasting and not line.startswith(_INVISIBLE_PREFIXES)]
    context.session.transient_lines = transient
    informative = [line for line in transient if not line.rstrip('"').endswith(_UNINFORMATIVE_SUFFIXES)]
    # Several lines that were each sampled once are the frames of an animation, such as a number that counts up.
    stable = [line for line in informative if counts[line] > 1 or len(informative) == 1]
    context.result.notes += [f"shown for a moment: {line[:120]}" for line in stable[:_MAX_NOTES]]


def _normalize_lines(lines: list[str]) -> list[str]:
    return list(dict.fromkeys(line.strip() for line in snapshot_diff.strip_refs(lines)))
