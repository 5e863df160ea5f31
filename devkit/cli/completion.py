import argparse
import json
from functools import partial

lazy import shtab

from devkit.cli.parser import Arguments, CommandGroup
lazy from devkit.automation.commands import list_commands

_SHELLS = ("bash", "zsh", "fish", "tcsh", "json")


def register(commands: CommandGroup) -> None:
    handler = partial(_print_completion, commands.parser)
    parser = commands.add_command("completion", "print a shell's completion script", handler)
    parser.add_argument("shell", choices=_SHELLS, help="json lists every command with its flags")


def _print_completion(root_parser: argparse.ArgumentParser, args: Arguments) -> int:
    if args.shell == "json":
        print(json.dumps(list_command_flags(root_parser)))
        return 0
    _add_completion_hints(root_parser)
    script = shtab.complete(root_parser, args.shell)
    print(json.dumps({"ok": True, "script": script}) if args.json else script)
    return 0


def _add_completion_hints(parser: argparse.ArgumentParser) -> None:
    """Mark the arguments that are files or browser commands. Without a mark, zsh and fish offer no completion."""
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for subparser in action.choices.values():
                _add_completion_hints(subparser)
        elif action.metavar in ("FILE", "A", "B"):
            action.complete = shtab.FILE  # type: ignore[attr-defined]
        elif action.dest == "verb":
            action.choices = [definition.name for definition in list_commands()]


def list_command_flags(parser: argparse.ArgumentParser, command: str = "") -> dict[str, list[str]]:
    """The flags of `command` and of its subcommands, keyed by their words after `devkit`."""
    flags = {command: list(parser._option_string_actions)}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, subparser in action.choices.items():
                flags |= list_command_flags(subparser, f"{command} {name}".strip())
    if command == "browser":  # the step parser reads its arguments, not argparse
        for definition in list_commands():
            for name in (definition.name, *definition.synonyms):
                flags[f"browser {name}"] = flags[command] + [option.flag for option in definition.all_options]
    return flags
