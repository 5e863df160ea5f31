"""Resolves `--selector` to one visible element, or explains why it does not."""

from playwright.async_api import Error, Locator

from devkit.browser.probe import read_page_function
from devkit.browser.tab import Tab
from devkit.core.errors import UsageError, find_closest_match


async def resolve_selector(tab: Tab, selector: str, timeout: float) -> Locator:
    """Waits up to `timeout` seconds for a match to appear; 0 does not wait."""
    matches = tab.page.locator(selector)
    visible_matches = matches.filter(visible=True)
    try:
        match_count = await visible_matches.count()
    except Error as error:
        await tab.chromium.require_responsive()
        reason = error.message.removeprefix("Locator.count: ").splitlines()[0][:200]
        raise UsageError(
            "bad-selector", f"{selector!r} is not a selector: {reason}", "give CSS, such as '#orders'"
        ) from None
    if not match_count and timeout:
        await tab.try_call(visible_matches.first.wait_for(timeout=timeout * 1000), timeout + 1)
        match_count = await visible_matches.count()
    if match_count == 1:
        return visible_matches
    if match_count:
        descriptions = await visible_matches.evaluate_all(read_page_function("describe_elements"))
        message = "\n  ".join([f"{selector!r} matches {match_count} elements:", *descriptions])
        raise UsageError(
            "ambiguous-target",
            tab.get_project().mask(message),
            f"narrow it down, or take the first with {f'{selector} >> nth=0'!r}",
        )
    if await matches.count():
        raise UsageError("no-target", f"{selector!r} matches only hidden elements", "choose one that is visible")
    candidates = await tab.evaluate(f"{read_page_function('list_selectors')}()")
    suggestion = find_closest_match(selector, candidates or ["body"])
    raise UsageError(
        "no-target",
        f"nothing matches {selector!r}; the nearest is {suggestion!r}",
        "run `devkit browser snapshot` to see the page",
    )
