"""Converts key names, in their common spellings, to Playwright's."""

import re
import string

from devkit.automation.tokenizer import build_step_error
from devkit.core import operating_system
from devkit.core.errors import find_closest_match

_MODIFIERS = ("Control", "Shift", "Alt", "Meta", "ControlOrMeta", "ControlLeft")
_NAMED_KEYS = """
    Enter Tab Escape Space Backspace Delete Insert Home End PageUp PageDown ArrowUp ArrowDown ArrowLeft ArrowRight
    CapsLock ContextMenu Backquote Minus Equal Backslash Slash Comma Period Semicolon Quote BracketLeft BracketRight
    NumpadEnter
"""
_FAMILIES = {"F": range(1, 13), "Digit": range(10), "Numpad": range(10), "Key": string.ascii_uppercase}
_KEYS = {
    name.lower(): name
    for name in (
        *_MODIFIERS,
        *_NAMED_KEYS.split(),
        *(f"{prefix}{suffix}" for prefix, suffixes in _FAMILIES.items() for suffix in suffixes),
    )
}
_KEYS |= {"ctrl": "Control", "cmd": "Meta", "command": "Meta", "option": "Alt", "mod": "ControlOrMeta"}
_KEYS |= {"return": "Enter", "esc": "Escape", "del": "Delete", " ": "Space"}
_KEYS |= {direction.lower(): f"Arrow{direction}" for direction in ("Up", "Down", "Left", "Right")}
_EDITING_LETTERS = frozenset("acvxzbiu")  # select all, clipboard, undo and text style
_MACOS_CARET_SHORTCUTS = {
    **{key: ("Alt", key) for key in ("ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown", "Backspace", "Delete")},
    "Home": ("Meta", "ArrowUp"),
    "End": ("Meta", "ArrowDown"),
}


def parse_chord(text: str) -> str:
    """`ctrl+a` or `ctrl-a` gives `Control+a`; on macOS, the shortcut that has the same effect there."""
    keys = [_parse_key(name) for name in re.split(r"(?<=[^+])\+(?=.)|(?<=\w\w)-(?=.)", text)]
    if operating_system.get_editing_modifier() == "Meta":
        keys = _translate_for_macos(keys)
    return "+".join(keys)


def _translate_for_macos(keys: list[str]) -> list[str]:
    *modifiers, key = keys
    shift = ["Shift"] if "Shift" in modifiers else []
    if set(modifiers) - {"Shift"} != {"Control"}:
        return keys
    letter = key.removeprefix("Key").lower()
    if letter in _EDITING_LETTERS:
        return ["Meta", *shift, key]
    if letter == "y" and not shift:
        return ["Meta", "Shift", "z"]
    if key in _MACOS_CARET_SHORTCUTS:
        modifier, key = _MACOS_CARET_SHORTCUTS[key]
        return [modifier, *shift, key]
    return keys


def _parse_key(name: str) -> str:
    if key_name := _KEYS.get(name.lower()):
        return key_name
    if len(name) == 1 and "!" <= name <= "~":
        return name
    raise build_step_error(
        f"{name[:40]!r} is not a key; the nearest is {find_closest_match(name, _KEYS.values())}",
        "name one key or chord, such as Enter or Control+a; to enter text, use fill or type",
    )
