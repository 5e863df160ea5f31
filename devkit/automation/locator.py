"""Resolves a target to one actionable element, or to an error that gives the cause and the closest match."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Literal
lazy from typing import TypeForm

import msgspec
from playwright.async_api import ElementHandle, Error

from devkit.automation.dom import DocumentUnavailable, FrameDom
from devkit.automation.targets import Target
from devkit.core.errors import DevkitError, ProjectError, UsageError, find_closest_match

Capability = Literal["", "text", "choice", "value", "toggle", "file"]
_SELECTOR = re.compile(r"^[#.\[*]|^xpath=|^[a-z][\w-]*(\[|[#.:>]\S)|^[a-z][\w-]* [#.\[>+~]|>>|^[a-z]+-[\w-]+ \w+$")
_INVALID_SELECTOR = re.compile(r"while parsing|not a valid (selector|XPath)|Unknown engine|Malformed|Unsupported token")
_COMMAND_BY_ROLE = {"combobox": "select", "listbox": "select", "checkbox": "check", "radio": "check", "switch": "check"}
_SNAPSHOT_COMMAND = "devkit browser snapshot"


class SelectOption(msgspec.Struct):
    label: str
    value: str
    disabled: bool
    selected: bool


class ElementState(msgspec.Struct, rename="camel"):
    """The result of getElementState in page/locator.js."""

    ref: int
    description: str  # its role and name, as in `button "Save"`
    role: str
    container_text: str = ""  # the text of its row or card
    disabled: bool = False
    readonly: bool = False
    checked: bool | None = None
    editable: bool = False
    password: bool = False
    file: bool = False
    multiple: bool = False
    expanded: bool = False
    value: str = ""
    displayed_value: str = ""  # `value`, or what its widget displays in place of that
    has_strict_format: bool = False  # such as a date or colour input
    has_datalist: bool = False
    is_rendered: bool = True
    is_transparent: bool = False
    is_date_part: bool = False
    options: list[SelectOption] | None = None  # for a <select>


class Element(msgspec.Struct):
    dom: FrameDom
    state: ElementState  # when it was located

    def __str__(self) -> str:
        return self.state.description

    @property
    def query(self) -> Query:
        return Query(Target("ref", str(self.state.ref)))

    async def call[T](self, result_type: TypeForm[T], name: str, *args: object) -> T:
        """Call the function `name` of page/api.js with this element's ref, followed by `args`."""
        return await self.dom.call(result_type, name, self.state.ref, *args)

    async def refresh_state(self) -> ElementState | None:
        """The current state, or None if the element or its frame was removed."""
        return None if self.dom.frame.is_detached() else await self.call(ElementState | None, "getState")

    async def find_replacement_widget(self) -> Element | None:
        """The list or editor that the page renders in place of this hidden field."""
        if not (state := await self.call(ElementState | None, "findReplacementWidget")):
            return None
        if state.role != "iframe":
            return Element(self.dom, state)
        if not (child := await self.dom.get_child_frame(state.ref)):
            return None
        matches = await find_matches(child, Query(Target("selector", "[contenteditable]")))
        return next((element for element in matches.elements if element.state.editable), None)

    @asynccontextmanager
    async def acquire_handle(self) -> AsyncIterator[ElementHandle]:
        handle = await self.dom.get_element_handle(self.state.ref)
        try:
            yield handle
        finally:
            with suppress(Error):
                await handle.dispose()


class Query(msgspec.Struct, frozen=True):
    target: Target
    within: Target | None = None
    nth: int | None = None
    capability: Capability = ""
    visible_only: bool = False  # transparent or collapsed elements do not count

    def __str__(self) -> str:
        return f"{self.target} in {self.within}" if self.within else str(self.target)


class Matches(msgspec.Struct):
    """`elements` has the first few of `count` matches, or the one that `Query.nth` selects."""

    elements: list[Element]
    count: int
    hidden: bool
    scope_found: bool

    @property
    def visible_count(self) -> int:
        return 0 if self.hidden else self.count

    @property
    def first_visible(self) -> Element | None:
        return self.elements[0] if self.visible_count and self.elements else None


class _FrameMatches(msgspec.Struct):
    elements: list[ElementState]
    count: int
    rank: int
    hidden: bool
    scopes: int
    frames: list[tuple[int, bool]]


class _FrameSearch(msgspec.Struct):
    dom: FrameDom
    within: Target | None
    selector: str
    matches: _FrameMatches


class _HitTest(msgspec.Struct):
    x: float = 0
    y: float = 0
    cover: str | None = None


async def poll(timeout: float) -> AsyncIterator[bool]:
    """Yield False at once and then at intervals, and True for one last attempt after `timeout` seconds."""
    started_at = time.monotonic()
    while (elapsed := time.monotonic() - started_at) < timeout:
        yield False
        await asyncio.sleep(min(0.02 + elapsed / 8, 0.25))
    yield True


async def find_matches(dom: FrameDom, query: Query) -> Matches:
    """The best-ranked matches for `query` in `dom` and its descendant frames."""
    searches = await _search_frames(dom, query, query.within, "")
    target = query.target
    is_selector = target.kind == "selector" or (target.kind == "any" and _SELECTOR.search(target.value))
    if is_selector and not any(search.matches.count for search in searches):
        # Playwright's own syntax: XPath, :has-text(), and descendants across a shadow root.
        searches = await _search_frames(dom, query, query.within, target.value)
    best_rank = min(search.matches.rank for search in searches)
    best = [search for search in searches if search.matches.rank == best_rank]
    count = sum(search.matches.count for search in best)
    elements = [Element(search.dom, state) for search in best for state in search.matches.elements]
    if query.nth:
        elements, index = [], query.nth - 1 if query.nth > 0 else count + query.nth
        for search in best:
            if 0 <= index < search.matches.count:
                selected = await _search_frame(search.dom, query, search.within, search.selector, index + 1)
                elements = [Element(search.dom, state) for state in selected.elements]
            index -= search.matches.count
    return Matches(elements, count, best[0].matches.hidden, any(search.matches.scopes for search in searches))


async def _search_frames(dom: FrameDom, query: Query, within: Target | None, selector: str) -> list[_FrameSearch]:
    matches = await _search_frame(dom, query, within, selector, 0)
    searches = [_FrameSearch(dom, within, selector, matches)]
    for ref, is_in_scope in matches.frames:
        if child := await dom.get_child_frame(ref):
            searches += await _search_frames(child, query, None if is_in_scope else within, selector)
    return searches


async def _search_frame(dom: FrameDom, query: Query, within: Target | None, selector: str, nth: int) -> _FrameMatches:
    try:
        return await dom.call(
            _FrameMatches,
            "findMatches",
            query.target,
            within,
            query.capability,
            query.visible_only,
            nth,
            selector=selector,
        )
    except Error as error:
        if not (selector and _INVALID_SELECTOR.search(error.message)):
            raise
    message = f"{selector[:200]} is not a valid selector, and no element has it as its name"
    raise UsageError("bad-selector", message + await _format_suggestion(dom, query.target), _SNAPSHOT_COMMAND)


async def wait_for_element(dom: FrameDom, query: Query, timeout: float, *, enabled: bool = False) -> Element:
    """Wait up to `timeout` seconds for the element to be rendered and, with `enabled`, enabled."""
    return (await _wait_until_actionable(dom, query, timeout, enabled, False))[0]


async def wait_for_pointer_target(
    dom: FrameDom, query: Query, timeout: float, *, enabled: bool = True
) -> tuple[Element, float, float]:
    """As `wait_for_element`, until nothing covers it. Also returns a viewport point that hits it."""
    element, point = await _wait_until_actionable(dom, query, timeout, enabled, True)
    return element, point.x, point.y


async def _wait_until_actionable(
    dom: FrameDom, query: Query, timeout: float, enabled: bool, needs_pointer: bool
) -> tuple[Element, _HitTest]:
    async for is_last_attempt in poll(timeout):
        try:
            matches = await find_matches(dom, query)
            if matches.visible_count > 1 and not query.nth:
                raise build_ambiguous_error(query, matches)
            if not matches.visible_count or not matches.elements:
                if is_last_attempt or (query.target.kind == "ref" and not matches.count):
                    raise await build_missing_error(dom, query, matches)
                continue
            element = matches.elements[0]
            if enabled and element.state.disabled:
                error = ProjectError(
                    "target-disabled", f"{element} is disabled", f"{_SNAPSHOT_COMMAND}, to see what it waits for"
                )
            elif (point := await _hit_test(element) if needs_pointer else _HitTest()).cover is None:
                return element, point
            else:
                error = _build_covered_error(element, point.cover)
            if is_last_attempt:
                raise error
        except DocumentUnavailable:
            continue
    raise DocumentUnavailable


async def _hit_test(element: Element) -> _HitTest:
    dom = element.dom
    point: _HitTest = await dom.call(_HitTest, "findClickPoint", element.state.ref)
    while dom.parent and point.cover is None:
        dom, ref = dom.parent
        point = await dom.call(_HitTest, "mapPointToParent", ref, point.x, point.y)
    return point


def _build_covered_error(element: Element, cover: str) -> ProjectError:
    if cover:
        return ProjectError(
            "target-covered", f"{element} is covered by {cover}", f"close the cover first; see {_SNAPSHOT_COMMAND}"
        )
    cause = "it is off the page, has no size, is inert or ignores the pointer"
    return ProjectError("target-covered", f"the pointer cannot reach {element}: {cause}", "devkit browser shot")


def build_wrong_target_error(element: Element, expected: str) -> UsageError:
    state = element.state
    verb = "upload" if state.file else "fill" if state.editable else _COMMAND_BY_ROLE.get(state.role, "click")
    return UsageError("wrong-target", f"{element} is not {expected}", f"devkit browser {verb} @e{state.ref} …")


def build_ambiguous_error(query: Query | str, matches: Matches) -> UsageError:
    lines = [
        f"  {element} @e{element.state.ref}"
        + (f' in "{element.state.container_text}"' if element.state.container_text else "")
        for element in matches.elements[:8]
    ]
    if matches.count > len(lines):
        lines.append(f"  and {matches.count - len(lines)} more")
    return UsageError(
        "ambiguous-target",
        "\n".join([f"{query} matches {matches.count} elements:", *lines]),
        "use one of these refs, or add --in TEXT (of its row or card) or --nth N",
    )


async def build_missing_error(dom: FrameDom, query: Query, matches: Matches) -> DevkitError:
    if matches.hidden:
        subject = matches.elements[0] if matches.elements else query
        return ProjectError(
            "target-hidden", f"{query} matches only what is hidden: {subject}", f"reveal it first; {_SNAPSHOT_COMMAND}"
        )
    if matches.count:
        return UsageError("no-target", f"--nth {query.nth}: {query} has {matches.count} matches", _SNAPSHOT_COMMAND)
    if query.within and not matches.scope_found:
        query = Query(query.within)
    return UsageError(
        "no-target", f"nothing matches {query}{await _format_suggestion(dom, query.target)}", _SNAPSHOT_COMMAND
    )


async def _format_suggestion(dom: FrameDom, target: Target) -> str:
    if target.kind == "ref":
        return ""
    suggestions: list[str] = []
    for frame, _ in await dom.read_texts():
        suggestions += await frame.call(list[str], "listSuggestions", target)
    selector = target.kind == "selector" or bool(_SELECTOR.search(target.value))
    suggestions = [line for line in suggestions if (line[0] in "#.[") == selector] or suggestions
    closest = find_closest_line(target.value or target.role, suggestions, target.role)
    return f"; the nearest is {closest}" if closest else ""


def find_closest_line(expected: str, lines: Iterable[str], role: str = "") -> str | None:
    """Compare only the names in `lines`, since a role would outweigh a short name. `role` wins a tie."""
    ordered = sorted(lines, key=lambda line: line.startswith(f"{role} "))
    by_name = {line.partition(' "')[2].removesuffix('"') or line: line for line in ordered}
    return by_name.get(find_closest_match(expected, by_name) or "")
