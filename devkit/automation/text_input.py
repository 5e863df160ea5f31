"""Keyboard focus and text fields, for `fill`, `type`, `press` and `select`."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal

from devkit.automation import locator, step_masking
from devkit.automation.dom import DocumentUnavailable
from devkit.automation.effects import ControlReading, ControlStatus, EffectCheck
from devkit.automation.locator import Element, ElementState
from devkit.automation.step_context import StepContext
from devkit.core.errors import ProjectError
from devkit.core.masking import typed_secrets
from devkit.core.masking.masker import MASK

FocusOwner = Literal["self", "descendant", "none", "next", "other"]  # see getFocusOwner in page/widgets.js
_MAX_ECHOED_LENGTH = 60
_MIN_SUFFIX_LENGTH = 5


async def find_focused_element(context: StepContext) -> Element | None:
    dom = context.session.dom
    while state := await dom.call(ElementState | None, "getFocusedState"):
        if state.role != "iframe" or not (child := await dom.get_child_frame(state.ref)):
            return Element(dom, state)
        dom = child
    return None


async def focus_element(context: StepContext, element: Element) -> FocusOwner:
    """Focus `element`. Fails if an open menu or dialog traps the focus, since it would receive the keys."""
    await element.call(None, "focusAtEnd")
    owner: FocusOwner = await element.call(FocusOwner, "getFocusOwner")
    if owner == "other":
        message = f"{element} does not get the focus, which is in {await find_focused_element(context)}"
        raise ProjectError("target-covered", message, "close what is open, as with `press Escape`, or click it first")
    return owner


async def focus_field(context: StepContext, element: Element) -> tuple[Element, FocusOwner]:
    """Focus `element`, or the field to which it moves the focus. Returns the field that will receive the text."""
    owner = await focus_element(context, element)
    if owner == "next" and (next_field := await find_focused_element(context)):
        element = context.element = next_field
        owner = await focus_element(context, element)
    return element, owner


async def locate_field(context: StepContext, other_role: str | None = None) -> Element:
    """The step's target, which must be a writable text field or have `other_role`."""
    element = await context.locate_target("text", enabled=True)
    if not element.state.editable and element.state.role != other_role:
        raise locator.build_wrong_target_error(element, "a field for text")
    if not element.state.is_rendered:
        element = context.element = await element.find_replacement_widget() or element
    if element.state.readonly:
        fix = f"if it has a picker, open that: devkit browser click @e{element.state.ref}"
        raise ProjectError("target-disabled", f"{element} is read-only", fix)
    await context.require_uncovered(element)
    return element


def register_input(context: StepContext, field: ElementState, partial_values: Iterable[str] = ()) -> str:
    """Return the step's text as output may show it. A secret is registered, with `partial_values`, for masking.

    Call this before sending the first key.
    """
    step = context.step
    if field.password or step_masking.is_secret_field_name(field.description) or step_masking.is_secret_input(step):
        typed_secrets.register_values(context.project.state_directory, [step.value, *partial_values])
        context.session.typed_secrets.add(step.value)
        context.typed_secret = True
        return MASK
    text = context.masker(step.value)
    return f'"{text}"' if len(text) <= _MAX_ECHOED_LENGTH and "\n" not in text else f"{len(text):,} characters"


async def create_effect_check(
    context: StepContext, element: Element, request_event_count: int, *, replaces_value: bool
) -> EffectCheck:
    """Call this once the text is entered. `request_event_count` is the network monitor's count from before that."""
    text = context.step.value
    has_held_input = True
    with suppress(DocumentUnavailable):
        has_held_input = await element.dom.call(bool, "hasHeldInput")

    def read_control(state: ElementState) -> ControlReading:
        session = context.session
        count_before, count_after = (
            _normalize_value("".join(lines)).count(_normalize_value(text))
            for lines in (context.snapshot_before, session.snapshots[-1])
        )
        is_echoed = count_after > count_before
        has_sent_request = session.tab.network.request_event_count != request_event_count
        was_accepted = has_held_input or is_echoed or (has_sent_request and not state.displayed_value)
        status = classify_field(element.state, state, text, replaces_value, was_accepted=was_accepted)
        value = "something else" if context.typed_secret else repr(context.masker(state.displayed_value)[:200])
        note = f"{element} {'now' if _has_changed(element.state, state) else 'still'} holds {value}"
        if status is ControlStatus.RESET:
            note = "" if is_echoed else f"{element} holds {value} again; the page may have consumed the text"
        return ControlReading(
            status,
            note="" if status is ControlStatus.UNOBSERVABLE else note,
            error_message=f"{element} did not keep the text, and still holds {value}",
            has_side_effect=is_echoed or has_sent_request or bool(session.transient_lines),
        )

    return EffectCheck(element, read_control)


def classify_field(
    before: ElementState, after: ElementState, text: str, replaces_value: bool, *, was_accepted: bool
) -> ControlStatus:
    """Compare a field's states around the entry of `text`. `was_accepted`: it held, showed or sent the text."""
    expected, displayed = _normalize_value(text), _normalize_value(after.displayed_value)
    if replaces_value and expected in (_normalize_value(after.value), displayed):
        return ControlStatus.MATCHES
    if _has_changed(before, after):
        return ControlStatus.MATCHES if not replaces_value and expected in displayed else ControlStatus.TRANSFORMED
    # A terminal's field only captures keys, and a typed Enter submits the text.
    if after.is_transparent or (not replaces_value and (not text or "\n" in text)):
        return ControlStatus.UNOBSERVABLE
    # The value may be how the field formats `text`: `+1 ` or `https://` in front, or the mask of an empty field.
    if replaces_value and (not text or (len(expected) >= _MIN_SUFFIX_LENGTH and displayed.endswith(expected))):
        return ControlStatus.TRANSFORMED
    return ControlStatus.RESET if was_accepted else ControlStatus.REJECTED


def _has_changed(before: ElementState, after: ElementState) -> bool:
    return (after.value, after.displayed_value) != (before.value, before.displayed_value)


def _normalize_value(text: str) -> str:
    """Remove the formatting that a field may add: `(555) 010` becomes `555010`, and `5.00` becomes `5`."""
    return re.sub(r"\.0+\b|(?!(?<=\d)\.\d|^-\d)\W", "", unicodedata.normalize("NFC", text)).casefold() or text.strip()
