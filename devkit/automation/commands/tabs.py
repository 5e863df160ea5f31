from contextlib import suppress
lazy import asyncio

lazy from playwright.async_api import Error

from devkit.automation.command import Command, StepSender
from devkit.automation.step import Step
from devkit.automation.tokenizer import build_step_error, join_words
from devkit.automation.value_parsers import parse_integer
from devkit.core.errors import UsageError
lazy from devkit.automation.step_context import StepContext
lazy from devkit.automation.step_messages import StepResult

_USAGE = "[N | new [PATH] | close [N]]"
_ARGUMENT_COUNTS = {"list": (0,), "select": (1,), "new": (0, 1), "close": (0, 1)}
_TITLE_TIMEOUT_SECONDS = 1


def tabs(self: StepSender, /, *action: str | int) -> StepResult:
    return self.step("tabs", *action)


def _parse_arguments(step: Step, words: list[str]) -> None:
    action, *arguments = words or ["list"]
    if action.isdecimal():
        action, arguments = "select", words
    action = action.lower().replace("switch", "select")
    if len(arguments) not in _ARGUMENT_COUNTS.get(action, ()):
        raise build_step_error(f"tabs does not take {join_words(words)[:80]}", f"write: tabs {_USAGE}")
    if action != "new":
        arguments = [str(parse_integer(word, "a tab's number", 1)) for word in arguments]
    step.values = [action, *arguments]


def _get_page_path(step: Step) -> str | None:
    return "".join(step.values[1:]) if step.value == "new" else None


async def _change_tabs(context: StepContext) -> str:
    session = context.session
    action, *arguments = context.step.values
    if action == "list":
        return ""
    if action == "new":
        session.switch_to_tab(await session.profile.new_tab())
        return "opened a new tab"
    open_tabs = session.profile.tabs
    number = int(arguments[0]) if arguments else open_tabs.index(session.tab) + 1
    if number > len(open_tabs):
        raise UsageError("no-tab", f"there is no tab {number}; the nearest is {len(open_tabs)}", "devkit browser tabs")
    tab = open_tabs[number - 1]
    if action == "select":
        session.switch_to_tab(tab)
        await tab.page.bring_to_front()
        return f"switched to tab {number}"
    if len(open_tabs) == 1:
        raise UsageError("no-tab", "this is the only tab", "devkit browser close")
    if tab is session.tab:
        session.switch_to_tab([other for other in open_tabs if other is not tab][-1])
    await tab.close()
    return f"closed tab {number}"


async def _list_tabs(context: StepContext) -> None:
    lines = []
    for number, tab in enumerate(context.session.profile.tabs, 1):
        title = "(no answer)"
        with suppress(TimeoutError, Error):
            title = f'"{await asyncio.wait_for(tab.page.title(), _TITLE_TIMEOUT_SECONDS)}"'
        lines.append(f"{'*' if tab is context.session.tab else ' '} {number} {tab.page.url} {title}")
    context.result.output = "\n".join(lines)


TABS = Command(
    name="tabs",
    usage=_USAGE,
    summary="list, switch, open or close tabs",
    synonyms=("tab",),
    parse_arguments=_parse_arguments,
    method=tabs,
    run=_change_tabs,
    read=_list_tabs,
    get_page_path=_get_page_path,
    navigates=True,
)
