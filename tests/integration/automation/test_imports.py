import subprocess
import sys

PARSE_EVERY_COMMAND = """
import sys
from contextlib import suppress

from devkit.cli.main import build_parser

build_parser()
assert "devkit.automation.commands" not in sys.modules

import devkit
from devkit.automation.commands import list_commands
from devkit.automation.conditions import CONDITIONS
from devkit.automation.step_parser import parse_step

devkit.browser_verbs()
prefixes = [command.name for command in list_commands()] + [f"expect {condition.name}" for condition in CONDITIONS]
for prefix in prefixes:
    for arguments in ("", "a", "a 1", "--viewport mobile", "--name a --in b --allow http"):
        with suppress(devkit.UsageError):
            parse_step(f"{prefix} {arguments}")
assert "playwright" not in sys.modules
"""


def test_the_cli_imports_no_command_and_parsing_imports_no_playwright():
    process = subprocess.run([sys.executable, "-c", PARSE_EVERY_COMMAND], capture_output=True, text=True, timeout=100)
    assert process.returncode == 0, process.stderr
