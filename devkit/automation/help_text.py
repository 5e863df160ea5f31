"""Renders the command definitions as `--help` and as the description of the `browser` tool."""

from devkit.automation.command import AnyCommand
from devkit.automation.commands import list_commands
from devkit.automation.conditions import CONDITIONS
from devkit.automation.options import COMMON_OPTIONS


def format_reference() -> str:
    """One line per command, short enough for a tool description."""
    return "\n".join(
        [
            *map(_format_reference_line, list_commands()),
            "",
            'TARGET: a ref from snapshot (@e4), a role and a name (button "Save"), a label or text, or a selector. '
            "Narrow it with --in TARGET or --nth N.",
            f"CONDITION: {_format_conditions()}.",
            f"Any verb: {', '.join(map(str, COMMON_OPTIONS))}. Dialogs get OK, unless --dismiss or --answer TEXT.",
        ]
    )


def format_command_help(command: AnyCommand) -> str:
    lines = [f"usage: devkit browser {command.name} {command.usage}".rstrip(), "", command.summary, ""]
    if "CONDITION" in command.usage:
        lines += [f"CONDITION: {_format_conditions()}", ""]
    return "\n".join(lines + [f"  {option!s:22}{option.summary}" for option in command.all_options])


def _format_reference_line(command: AnyCommand) -> str:
    parts = [command.name, command.usage, *(f"[{option}]" for option in command.options)]
    return f"{' '.join(filter(None, parts))}: {command.summary}"


def _format_conditions() -> str:
    return " | ".join(f"{condition.name} {condition.usage}".rstrip() for condition in CONDITIONS)
