"""A copy of devkit gains a command from one new file and its registry entry."""

import shutil
import subprocess
import sys

from tests.support.sandbox import REPO, Sandbox

COMMAND_FILE = """
from devkit.automation.command import Command
from devkit.automation.options import Option

ATTRIBUTE = Option("--attribute", "NAME", "the attribute to print", str.lower)


def inspect(self, /, target, **options):
    return self.step("inspect", target, **options).output


async def _read_attribute(context):
    async with (await context.locate_target()).acquire_handle() as handle:
        context.set_output(await handle.get_attribute(context.step.get_option(ATTRIBUTE) or "id"))


INSPECT = Command(
    name="inspect",
    usage="TARGET",
    summary="print an attribute",
    synonyms=("examine",),
    options=(ATTRIBUTE,),
    method=inspect,
    read=_read_attribute,
)
"""
CLIENT = """
import devkit
from devkit.api import tools

assert "inspect TARGET [--attribute NAME]: print an attribute" in tools.TOOLS["browser"].__doc__
with devkit.BrowserSession() as page:
    page.open("/form")
    assert page.inspect("button 'Save'") == "save"
    assert page.inspect("Save", attribute="DATA-TESTID") == "save-order"
    assert tools.browser("examine Save").text == "save"
proof = devkit.prove(steps="open /form\\ninspect Save --attribute data-testid", video=False)
assert proof.ok and proof.steps[1].output == "save-order"
"""


def test_a_new_command_reaches_the_parser_help_tool_description_proofs_and_browser_session(tmp_path):
    commands = shutil.copytree(REPO / "devkit", tmp_path / "source/devkit") / "automation/commands"
    (commands / "inspect.py").write_text(COMMAND_FILE)
    registry = commands / "__init__.py"
    source = registry.read_text().replace("    close = CLOSE\n", "    close = CLOSE\n    inspect = INSPECT\n")
    registry.write_text(f"from devkit.automation.commands.inspect import INSPECT\n{source}")

    with Sandbox(tmp_path, python_path=tmp_path / "source") as sandbox:
        shop = sandbox.checkout(copy=REPO / "tests/support/shop")
        assert "inspect TARGET [--attribute NAME]" in shop.run("browser", "--help").stdout
        command_help = shop.run("browser", "examine", "--help").stdout
        assert "the attribute to print" in command_help and "--nth N" in command_help
        client = subprocess.run(
            [sys.executable, "-c", CLIENT], cwd=shop.root, env=shop.environment(), capture_output=True, timeout=200
        )
        assert client.returncode == 0, client.stderr.decode()
