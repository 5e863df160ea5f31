"""The registry of browser commands. To add one, define it in a file of this package and list it in `CommandRegistry`.

The client imports this package to parse a step, so a command's file imports Playwright, and every module that needs
it, with `lazy import`.
"""

from devkit.automation.command import AnyCommand, Command, StepSender
from devkit.automation.commands.back import BACK
from devkit.automation.commands.check import CHECK
from devkit.automation.commands.click import CLICK
from devkit.automation.commands.close import CLOSE
from devkit.automation.commands.drag import DRAG
from devkit.automation.commands.eval import EVAL
from devkit.automation.commands.expect import EXPECT
from devkit.automation.commands.fill import FILL
from devkit.automation.commands.forward import FORWARD
from devkit.automation.commands.hover import HOVER
from devkit.automation.commands.open import OPEN
from devkit.automation.commands.press import PRESS
from devkit.automation.commands.reload import RELOAD
from devkit.automation.commands.scroll import SCROLL
from devkit.automation.commands.select import SELECT
from devkit.automation.commands.shot import SHOT
from devkit.automation.commands.snapshot import SNAPSHOT
from devkit.automation.commands.state import STATE
from devkit.automation.commands.tabs import TABS
from devkit.automation.commands.text import TEXT
from devkit.automation.commands.type import TYPE
from devkit.automation.commands.uncheck import UNCHECK
from devkit.automation.commands.upload import UPLOAD
from devkit.automation.commands.wait import WAIT
from devkit.automation.step import Step


class CommandRegistry(StepSender):
    """The commands, in the order of the help text. `BrowserSession` inherits each as a typed method."""

    open = OPEN
    snapshot = SNAPSHOT
    click = CLICK
    fill = FILL
    type = TYPE
    press = PRESS
    select = SELECT
    check = CHECK
    uncheck = UNCHECK
    hover = HOVER
    drag = DRAG
    scroll = SCROLL
    upload = UPLOAD
    wait = WAIT
    text = TEXT
    eval = EVAL
    back = BACK
    forward = FORWARD
    reload = RELOAD
    tabs = TABS
    shot = SHOT
    expect = EXPECT
    state = STATE
    close = CLOSE


_COMMANDS: list[AnyCommand] = [value for value in vars(CommandRegistry).values() if isinstance(value, Command)]
_COMMANDS_BY_NAME = {name: command for command in _COMMANDS for name in (command.name, *command.synonyms)}


def list_commands() -> list[AnyCommand]:
    return _COMMANDS


def list_command_names() -> list[str]:
    """The names of all commands, and their synonyms."""
    return list(_COMMANDS_BY_NAME)


def find_command(name: str) -> AnyCommand | None:
    """Look up a name or a synonym, in any case."""
    return _COMMANDS_BY_NAME.get(name.lower())


def get_command(step: Step) -> AnyCommand:
    return _COMMANDS_BY_NAME[step.verb]
