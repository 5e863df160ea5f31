import pytest

from devkit.automation.keys import parse_chord
from devkit.core import operating_system


@pytest.mark.parametrize(
    ("text", "on_linux", "on_macos"),
    [
        ("ctrl+a", "Control+a", "Meta+a"),
        ("Control+KeyV", "Control+KeyV", "Meta+KeyV"),
        ("shift+ctrl+Z", "Shift+Control+Z", "Meta+Shift+Z"),
        ("ctrl+y", "Control+y", "Meta+Shift+z"),
        ("ctrl+shift+left", "Control+Shift+ArrowLeft", "Alt+Shift+ArrowLeft"),
        ("ctrl+backspace", "Control+Backspace", "Alt+Backspace"),
        ("ctrl+end", "Control+End", "Meta+ArrowDown"),
        ("ctrl+k", "Control+k", "Control+k"),
        ("ctrl+alt+a", "Control+Alt+a", "Control+Alt+a"),
        ("ControlLeft+c", "ControlLeft+c", "ControlLeft+c"),
    ],
)
def test_an_editing_shortcut_has_the_same_effect_on_macos(monkeypatch, text, on_linux, on_macos):
    monkeypatch.setattr(operating_system, "_IS_MACOS", False)
    assert parse_chord(text) == on_linux
    monkeypatch.setattr(operating_system, "_IS_MACOS", True)
    assert parse_chord(text) == on_macos
