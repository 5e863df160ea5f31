"""The state of a running step, and the operations on its target that commands share."""

import asyncio
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from playwright.async_api import Page

from devkit.automation import file_access, locator, snapshot_diff
from devkit.automation.dom import DocumentUnavailable
from devkit.automation.effects import EffectCheck
from devkit.automation.locator import Capability, Element, Query
from devkit.automation.options import UNTRUNCATED
from devkit.automation.session import Session
from devkit.automation.step import DEFAULT_TIMEOUT_SECONDS, TARGET_TIMEOUT_SECONDS, Step
from devkit.automation.step_masking import StepMasker
from devkit.automation.step_messages import Box, StepRequest, StepResult
from devkit.browser.options import resolve_url
from devkit.core.errors import ProjectError, UsageError
from devkit.project import Project
from devkit.verdicts.verdict import FindingKind

_MAX_OUTPUT_LENGTH = 30_000
_CLICK_GUARD_TIMEOUT_SECONDS = 5


@dataclass
class StepContext:
    project: Project
    session: Session
    request: StepRequest
    result: StepResult

    # Set by the command
    element: Element | None = None  # the target that was located last
    expected_text: str = ""  # highlighted in a proof's image if there is no `element`
    effect_check: EffectCheck | None = None
    typed_secret: bool = False
    image_saved: bool = False

    # Set by the step runner
    target_box: Box | None = None
    sampled_lines: Counter[str] = field(default_factory=Counter)  # how many samples had each snapshot line
    snapshot_before: list[str] = field(default_factory=list)

    @property
    def step(self) -> Step:
        return self.request.step

    @property
    def page(self) -> Page:
        return self.session.tab.page

    @property
    def is_hung(self) -> bool:
        return any(problem.kind is FindingKind.HUNG for problem in self.result.problems)

    @property
    def timeout(self) -> float:
        return self.step.timeout or DEFAULT_TIMEOUT_SECONDS

    @property
    def target_timeout(self) -> float:
        return self.step.timeout or TARGET_TIMEOUT_SECONDS

    @property
    def masker(self) -> StepMasker:
        proof_secrets = self.request.recording.secrets if self.request.recording else []
        return StepMasker(self.project.mask, [*self.session.typed_secrets, *proof_secrets])

    def build_query(self, capability: Capability = "", visible_only: bool = False) -> Query:
        assert self.step.target
        return Query(self.step.target, self.step.within, self.step.nth, capability, visible_only)

    async def locate_target(self, capability: Capability = "", *, enabled: bool = False) -> Element:
        query = self.build_query(capability)
        self.element = await locator.wait_for_element(self.session.dom, query, self.target_timeout, enabled=enabled)
        return self.element

    async def locate_scope(self) -> Element | None:
        """The element to read: the target, else the `--in` element. None means the whole page."""
        if self.step.target:
            return await self.locate_target()
        if within := self.step.within:
            query = Query(within, nth=self.step.nth)
            return await locator.wait_for_element(self.session.dom, query, TARGET_TIMEOUT_SECONDS)
        return None

    async def locate_pointer_target(
        self, query: Query | None = None, *, enabled: bool = True
    ) -> tuple[Element, float, float]:
        """The element for `query`, by default the step's target, and a viewport point at which the pointer hits it."""
        query = query or self.build_query()
        element, x, y = await locator.wait_for_pointer_target(
            self.session.dom, query, self.target_timeout, enabled=enabled
        )
        self.element = element
        return element, x, y

    async def click_target(
        self, query: Query | None = None, *, button: Literal["left", "right"] = "left", click_count: int = 1
    ) -> Element:
        """Click the element, and retry if it moved between the hit test and the click."""
        async for _ in locator.poll(self.target_timeout):
            element, x, y = await self.locate_pointer_target(query)
            await element.call(bool, "setClickGuard")
            await self.page.mouse.click(x, y, button=button, click_count=click_count)
            if not await self._did_click_miss(element):
                return element
        raise ProjectError("page-busy", f"{element} kept moving from under the pointer", "repeat the step")

    async def _did_click_miss(self, element: Element) -> bool:
        """A blocked click starts nothing, so a navigation, during which the page cannot answer, means a hit."""
        tab = self.session.tab
        removal = asyncio.create_task(tab.try_call(_remove_click_guard(element), _CLICK_GUARD_TIMEOUT_SECONDS))
        try:
            while not removal.done() and not tab.network.navigation_request:
                await asyncio.wait([removal], timeout=0.02)
            return removal.done() and bool(removal.result())
        finally:
            removal.cancel()

    async def require_uncovered(self, element: Element) -> None:
        """Fail if a dialog blocks `element`. A plain hit test would also reject the hidden field of an editor."""
        if await element.call(bool, "isBlocked"):
            await self.locate_pointer_target(element.query)

    def resolve_path(self, name: str) -> Path:
        return file_access.resolve_path(self.project, name, self.request.confined)

    def resolve_url(self, path: str) -> str:
        url = resolve_url(self.session.site.url, path or "/")
        if self.request.confined and not self.session.site.owns_url(url):
            raise UsageError("not-allowed", f"{url} is not one of this checkout's servers", "open a path, such as /")
        return url

    async def take_masked_snapshot(self) -> list[str]:
        """Mask before any truncation, because part of a secret is no longer recognised."""
        return self.masker("\n".join(await self.session.dom.take_snapshot())).splitlines()

    def is_too_long(self, text: str) -> bool:
        return len(text) > _MAX_OUTPUT_LENGTH and not self.step.has_option(UNTRUNCATED)

    def set_output(self, text: str, advice: str = "add --all") -> None:
        """Mask `text` and truncate it. `advice` says how to get the omitted part."""
        text = self.masker(text)
        if self.is_too_long(text):
            text = snapshot_diff.truncate_middle(text, _MAX_OUTPUT_LENGTH, advice)
        self.result.output = text


async def _remove_click_guard(element: Element) -> bool:
    """Return whether the guard blocked a click."""
    with suppress(DocumentUnavailable):
        return await element.dom.call(bool, "setClickGuard", 0)
    return False
