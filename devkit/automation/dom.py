"""Calls the scripts in page/ in one frame, and reads snapshots and text across all frames of a tab."""

import asyncio
import re
from functools import cache
from pathlib import Path
from typing import Any
lazy from typing import TypeForm

import msgspec
from playwright.async_api import ElementHandle, Error, Frame, Page

from devkit.automation.step_messages import Box
from devkit.automation.targets import Target

_PAGE_DIRECTORY = Path(__file__).with_name("page")
_SCRIPTS = ("accessibility.js", "snapshot.js", "locator.js", "pointer.js", "widgets.js", "api.js")
_BUILT_INS = "CSS, JSON, Map, Node, Set, WeakRef, getComputedStyle"
_CALL = "(call) => window[Symbol.for('devkit.automation')]?.(...call)"
_CALL_WITH_ELEMENTS = "(elements, call) => window[Symbol.for('devkit.automation')]?.(...call, elements)"
_FRAME_TIMEOUT_SECONDS = 3  # a frame that is still connecting cannot evaluate anything
_DOCUMENT_UNAVAILABLE = re.compile(r"context was destroyed|Cannot find context|[Ff]rame (was|has been) detached")


class DocumentUnavailable(Exception):
    """The frame's document was replaced, or does not exist yet. The call can be retried."""


class _CallResult[T](msgspec.Struct):
    value: T
    next: int


class _TextResult(msgspec.Struct):
    text: str
    scopes: int
    frames: list[tuple[int, bool]]


class _SnapshotResult(msgspec.Struct):
    text: str
    frames: list[int]


@cache
def build_page_script() -> str:
    """The scripts share one scope. Its parameters hold the built-ins from before the page could replace them."""
    sources = "\n".join((_PAGE_DIRECTORY / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    return f"(({{ {_BUILT_INS} }}) => {{ if (window[Symbol.for('devkit.automation')]) return;\n{sources}\n}})(window)"


@cache
def load_page_function(name: str) -> str:
    """The function that the file `name` declares, as an expression for Playwright's `evaluate`."""
    return f"({(_PAGE_DIRECTORY / name).read_text(encoding='utf-8')})"


class RefCounter:
    """The next unused ref of a session, shared by all frames of all its tabs."""

    def __init__(self, first_ref: int = 1) -> None:
        self.next = first_ref


class FrameDom:
    """One frame. `parent` is the frame that embeds it, with the ref of the iframe element."""

    def __init__(self, frame: Frame, refs: RefCounter, parent: tuple[FrameDom, int] | None = None) -> None:
        self.frame = frame
        self.refs = refs
        self.parent = parent

    @property
    def page(self) -> Page:
        return self.frame.page

    async def call[T](self, result_type: TypeForm[T], name: str, *args: object, selector: str = "") -> T:
        """Call the function `name` of page/api.js. With `selector`, it also gets Playwright's matches for that."""
        call = self._encode_call(name, args)
        try:
            if not (encoded := await self._evaluate_call(call, selector)):
                await self.frame.evaluate(build_page_script())  # the document predates the init script
                encoded = await self._evaluate_call(call, selector)
        except Error as error:
            if _DOCUMENT_UNAVAILABLE.search(error.message):
                raise DocumentUnavailable from None
            raise
        if not encoded:
            raise DocumentUnavailable
        result: _CallResult[T] = msgspec.json.decode(encoded, type=_CallResult[result_type])  # type: ignore[valid-type]
        self.refs.next = max(self.refs.next, result.next)
        return result.value

    async def _evaluate_call(self, call: list[object], selector: str) -> Any:
        if selector:
            return await self.frame.locator(selector).evaluate_all(_CALL_WITH_ELEMENTS, call)
        return await self.frame.evaluate(_CALL, call)

    async def get_element_handle(self, ref: int) -> ElementHandle:
        """The caller must dispose of the handle."""
        if element := (await self.frame.evaluate_handle(_CALL, self._encode_call("getElement", [ref]))).as_element():
            return element
        raise DocumentUnavailable

    async def wait_for_paint(self) -> None:
        await self.page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    async def get_child_frame(self, ref: int) -> FrameDom | None:
        """The content frame of the iframe `ref`, if it has a document."""
        element = await self.get_element_handle(ref)
        frame = await element.content_frame()
        await element.dispose()
        if not frame or not frame.url:
            return None
        child = FrameDom(frame, self.refs, (self, ref))
        try:
            await asyncio.wait_for(child.call(Any, "getFocusedState"), _FRAME_TIMEOUT_SECONDS)
        except TimeoutError, DocumentUnavailable:
            return None
        return child

    async def take_snapshot(self, ref: int = 0, include_urls: bool = False) -> list[str]:
        snapshot: _SnapshotResult = await self.call(_SnapshotResult, "takeSnapshot", ref, include_urls)
        lines = snapshot.text.split("\n") if snapshot.text else []
        for frame in snapshot.frames:
            if child := await self.get_child_frame(frame):
                index = next(index for index, line in enumerate(lines) if line.endswith(f"@e{frame}:"))
                indent = " " * (len(lines[index]) - len(lines[index].lstrip()) + 1)
                lines[index + 1 : index + 1] = [indent + line for line in await child.take_snapshot(0, include_urls)]
        return lines

    async def read_texts(
        self, ref: int = 0, within: Target | None = None, styled: bool = False
    ) -> list[tuple[FrameDom, str]]:
        """The visible text of each frame. Empty if `within` matches nothing."""
        result: _TextResult = await self.call(_TextResult, "readText", ref, within, styled)
        texts = [(self, result.text)] if result.scopes else []
        for frame, in_scope in result.frames:
            if (in_scope or not ref) and (child := await self.get_child_frame(frame)):
                texts += await child.read_texts(0, None if in_scope else within, styled)
        return texts

    async def to_page_coordinates(self, box: Box) -> Box:
        """Convert `box` from this frame's viewport to that of the main frame."""
        if not self.parent:
            return box
        parent, ref = self.parent
        left, top = await parent.call(tuple[float, float], "getFrameOrigin", ref)
        x, y, width, height = box
        return await parent.to_page_coordinates((x + left, y + top, width, height))

    def _encode_call(self, name: str, args: object) -> list[object]:
        return [name, msgspec.json.encode(args).decode(), self.refs.next, bool(self.frame.child_frames)]


def normalize_text_lines(texts: list[tuple[FrameDom, str]]) -> list[str]:
    """Split `texts` into lines with collapsed whitespace. A tab separates the cells of a row."""
    lines = (
        re.sub(r" ?\t[\t ]*", "\t", re.sub(r"[^\S\t]+", " ", line)) for _, text in texts for line in text.split("\n")
    )
    return [stripped for line in lines if (stripped := line.strip())]
