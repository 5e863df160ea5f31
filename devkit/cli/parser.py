"""How a command is declared."""

import argparse
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

from devkit.core.errors import UsageError, find_closest_match
from devkit.core.result import Result
lazy from devkit.services.pending_operation import PendingOperation

Arguments = argparse.Namespace


class ExecRequest(NamedTuple):
    """Returned by a handler to have the user's process replaced by a command."""

    argv: list[str]
    env: dict[str, str]


# A handler that has written its own output, such as a stream, returns the exit code.
type HandlerResult = Result | int | ExecRequest | PendingOperation[Result]
type Handler = Callable[[Arguments], HandlerResult]


class Parser(argparse.ArgumentParser):
    """Raises where argparse would print and exit, so a wrong call gets the same form as every other error."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise UsageError("bad-usage", message, f"{self.prog} --help")

    def reject_arguments(self, extra: list[str]) -> NoReturn:
        suggestion = extra[0].startswith("-") and find_closest_match(
            extra[0].split("=")[0], self._option_string_actions
        )
        hint = ""
        if suggestion:
            hint = f"; the nearest is {suggestion}"
        elif self.get_default("takes_command"):
            hint = "; put -- before the command"
        self.error(f"unknown argument {extra[0]!r}{hint}")


class CommandGroup:
    """The subcommands of one parser."""

    def __init__(self, parser: Parser, metavar: str = "COMMAND") -> None:
        self.parser = parser
        self._subparsers = parser.add_subparsers(metavar=metavar, required=True, parser_class=Parser)

    def add_command(
        self,
        name: str,
        summary: str,
        handler: Handler,
        *,
        warm: bool | Callable[[Arguments], bool] = False,
        takes_command: bool = False,
    ) -> Parser:
        """Declare a command, with `--json`.

        `warm` lets the daemon run it. Such a handler does not touch stdin or stdout, knows the user only through
        `Caller.get_current()`, and returns a PendingOperation if it needs the services.
        With `takes_command`, all after `--` is `args.command`.
        """
        parser = self._subparsers.add_parser(name, help=summary, description=summary)
        parser.add_argument("--json", action="store_true", help="print one JSON object")
        parser.set_defaults(handler=handler, warm=warm, takes_command=takes_command, command=[], parser=parser)
        return parser

    def has_command(self, name: str) -> bool:
        return name in self._subparsers.choices

    def add_group(self, name: str, summary: str) -> CommandGroup:
        return CommandGroup(self._subparsers.add_parser(name, help=summary, description=summary), "VERB")
