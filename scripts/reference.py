"""Writes docs/commands.md from the command line's own definitions. A test fails if the page is out of date."""

import argparse
import re
from pathlib import Path

from devkit.cli.main import get_parser

PAGE = Path(__file__).parent.parent / "docs/commands.md"
INTRO = """# Commands

Written by `scripts/reference.py` from `--help`. Every command works from any folder of a checkout, and takes `--json`
to print one object. [Errors](errors.md) has the exit codes.
"""


def leaves(node):
    groups = [action for action in node._actions if isinstance(action, argparse._SubParsersAction)]
    if not groups:
        yield node
    for group in groups:
        for child in group.choices.values():
            yield from leaves(child)


def section(command):
    formatter = argparse.HelpFormatter(command.prog, width=1000)
    shown = [action for action in command._actions if action.dest not in ("help", "json")]
    formatter.add_usage(command.usage, shown, [], prefix="")
    usage = re.sub(r"\s+", " ", formatter.format_help()).strip()
    lines = [f"## {command.prog.removeprefix('devkit ')}", "", f"`{usage}`", ""]
    lines += [f"{command.description[0].upper()}{command.description[1:]}.", ""]
    described = [action for action in shown if action.help]
    lines += [f"- `{', '.join(each.option_strings) or each.metavar or each.dest}`: {each.help}" for each in described]
    return "\n".join(lines).rstrip() + "\n"


def page():
    return "\n".join([INTRO, *map(section, leaves(get_parser()))])


if __name__ == "__main__":
    PAGE.write_text(page())
