import inspect

import pytest

from devkit.api import automation
from devkit.api.automation import BrowserSession, StepResult
from devkit.automation.commands import list_commands
from devkit.automation.step_parser import parse_step

RELEASED_PARAMETERS = {
    "open": "path='/', **options",
    "snapshot": "target=None, **options",
    "click": "target, **options",
    "fill": "target, text, **options",
    "press": "key, target=None, **options",
    "select": "target, *choices, **options",
    "check": "target, on=True, **options",
    "hover": "target, **options",
    "scroll": "where='down', pixels=None, **options",
    "upload": "target, *files, **options",
    "wait": "*condition, **options",
    "text": "target=None, **options",
    "eval": "javascript, **options",
    "back": "",
    "tabs": "*action",
    "shot": "target=None, **options",
    "expect": "condition, *what, **options",
    "state": "file=None",
    "close": "",
}


def test_the_released_methods_keep_their_parameters():
    for name, expected in RELEASED_PARAMETERS.items():
        parameters = inspect.signature(getattr(BrowserSession(), name)).parameters.values()
        assert ", ".join(str(parameter.replace(annotation=parameter.empty)) for parameter in parameters) == expected


def test_every_command_has_a_documented_and_typed_method():
    for command in list_commands():
        method = getattr(BrowserSession, command.name)
        assert method.__name__ == command.name and method.__doc__ and "return" in method.__annotations__


@pytest.mark.parametrize(
    ("call", "line"),
    [
        (
            lambda page: page.click("Save", within="Order 7", double=True, right=False),
            "click Save --in 'Order 7' --double",
        ),
        (lambda page: page.press("Enter", "Name"), "press Name Enter"),
        (lambda page: page.select("combobox", "Tea"), "select role=combobox Tea"),
        (lambda page: page.check("Gift", on=False), "uncheck Gift"),
        (lambda page: page.uncheck("Gift"), "uncheck Gift"),
        (lambda page: page.type(None, "--text"), "type -- --text"),
        (lambda page: page.drag("Parcel", "Van"), "drag Parcel Van"),
        (lambda page: page.eval("1 + 1"), "eval 1 + 1 --all"),
        (lambda page: page.reload(timeout=3), "reload --timeout 3"),
        (lambda page: page.step("close", everything=True), "close --all"),
    ],
)
def test_a_method_sends_the_same_step_as_its_line(monkeypatch, call, line):
    steps = []
    monkeypatch.setattr(
        automation, "browse", lambda words, **_: steps.append(parse_step(words)) or StepResult(session="")
    )
    call(BrowserSession())
    assert steps == [parse_step(line)]
