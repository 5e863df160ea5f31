"""Selects options, with the pointer, in a custom list, autocomplete or menu."""

import time
from contextlib import suppress

import msgspec

from devkit.automation import locator, text_input
from devkit.automation.dom import DocumentUnavailable
from devkit.automation.locator import Element, ElementState
from devkit.automation.step_context import StepContext
from devkit.core.errors import DevkitError, UsageError, find_closest_match

_TRANSITION_TIMEOUT_SECONDS = 0.3  # for a list to open or close


class _Option(msgspec.Struct, rename="camel"):
    state: ElementState
    label: str
    is_selected: bool


class _SearchResult(msgspec.Struct, rename="camel"):
    labels: list[str]
    matches: list[_Option]
    is_exact: bool  # the labels of `matches` equal the text, and do not merely contain it
    has_scrolled: bool


def build_no_option_error(element: Element, text: str, labels: list[str]) -> UsageError:
    closest = find_closest_match(text, labels)
    message = f"{element} has no option {text!r}" + (f"; the nearest is {closest!r}" if closest else "")
    verb = "click" if element.state.options is None else "snapshot"
    return UsageError("bad-value", message, f"devkit browser {verb} @e{element.state.ref}")


class Dropdown:
    def __init__(self, context: StepContext, widget: Element, target: Element) -> None:
        """`target` is the element that the step named: `widget`, or the hidden <select> that it replaces."""
        self._context = context
        self._widget = widget
        self._target = target
        self._is_listbox = widget.state.role == "listbox"  # always open

    async def select_options(self, texts: list[str]) -> list[str]:
        """Return the labels that were clicked. A selected option is skipped, since a click would deselect it."""
        clicked_labels = []
        is_open = await self._widget.call(bool, "prepareToOpenList")
        try:
            for text in texts:
                if not is_open:
                    await self._open_list()
                if (label := await self._click_option(text)) is not None:
                    clicked_labels.append(label)
                is_open = self._is_listbox or await self._remains_open()
        except DevkitError:
            if await self._remains_open():
                await self._close_list()
            raise
        if is_open:
            await self._close_list()
        self._context.element = self._target
        return clicked_labels

    async def _open_list(self) -> None:
        """Click the search field, or use the keyboard if that field is tiny or covered by the selection."""
        context = self._context
        await context.require_uncovered(self._widget)
        # The centre of a tag list may be the button that removes a tag.
        field = Element(self._widget.dom, await self._widget.call(ElementState, "getSearchField"))
        if field.state.editable and not await field.call(bool, "isClickable"):
            await text_input.focus_element(context, field)
            await context.page.keyboard.press("ArrowDown")
        else:
            await context.click_target(field.query)

    async def _close_list(self) -> None:
        """An open list would cover the rest of the form."""
        if not self._is_listbox:
            await self._context.page.keyboard.press("Escape")

    async def _remains_open(self) -> bool:
        with suppress(DocumentUnavailable):
            async for is_last_attempt in locator.poll(_TRANSITION_TIMEOUT_SECONDS):
                if not ((state := await self._widget.refresh_state()) and state.expanded):
                    break
                if is_last_attempt:
                    return True
        return False

    async def _click_option(self, text: str) -> str | None:
        """Return the option's label, or None if it was already selected."""
        async for is_last_attempt in locator.poll(self._context.timeout):
            if (option := await self._find_option(text)).is_selected:
                break
            element = Element(self._widget.dom, option.state)
            try:
                await self._context.click_target(element.query)
            except DevkitError:
                if is_last_attempt or await element.refresh_state():
                    raise
                continue  # the list has re-rendered its options
            return option.label
        return None

    async def _find_option(self, text: str) -> _Option:
        result = await self._search_options(text, _TRANSITION_TIMEOUT_SECONDS)
        initial_labels = result.labels
        if not result.is_exact:
            await self._reveal_option(text)
            result = await self._search_options(text, self._context.target_timeout)
        if not result.matches:
            raise build_no_option_error(self._target, text, initial_labels + result.labels)
        if len(result.matches) > 1:
            elements = [Element(self._widget.dom, option.state) for option in result.matches]
            raise locator.build_ambiguous_error(repr(text), locator.Matches(elements, len(elements), False, True))
        return result.matches[0]

    async def _reveal_option(self, text: str) -> None:
        """Type `text` into the search field of an autocomplete, or scroll through a virtual list."""
        context = self._context
        field = await text_input.find_focused_element(context)
        if field and await self._is_search_field(field):
            await context.page.keyboard.press("ControlOrMeta+a")  # clearing the field would drop the selection
            await context.page.keyboard.type(text)
            return
        deadline = time.monotonic() + context.timeout
        for direction in (1, -1):
            while time.monotonic() < deadline and (await self._search_options(text, 0, direction)).has_scrolled:
                await self._widget.dom.wait_for_paint()

    async def _is_search_field(self, field: Element) -> bool:
        is_usable = field.state.editable and not field.state.readonly and field.dom.frame is self._widget.dom.frame
        return is_usable and await self._widget.call(bool, "isFieldOfList", field.state.ref)

    async def _search_options(self, text: str, timeout: float, scroll_direction: int = 0) -> _SearchResult:
        """Poll up to `timeout` seconds for an exact match of `text`."""
        async for _ in locator.poll(timeout):
            result: _SearchResult = await self._widget.call(_SearchResult, "searchOptions", text, scroll_direction)
            if result.is_exact:
                break
        return result
