import re
import subprocess

import pytest

import devkit
from devkit.cli.completion import list_command_flags
from devkit.cli.main import get_parser
from devkit.diagnostics import instructions
from devkit.scaffold import skills
from tests.support.repositories import STATIC
from tests.support.sandbox import BIN, REPO


@pytest.mark.parametrize("name", skills.list_skill_names())
def test_each_skill_is_valid_and_names_only_real_commands(name):
    directory = REPO / "skills" / name
    subprocess.run([BIN / "agentskills", "validate", directory], check=True)
    broken_references = instructions.InstructionChecker(
        directory, list_command_flags(get_parser())
    ).find_broken_references(directory / "SKILL.md")
    assert [each for each in broken_references if "`devkit" in each.message] == []


def test_the_commands_of_the_dev_server_skill_work(sandbox):
    app = sandbox.checkout(STATIC)
    devkit.init(cwd=app.root)
    directory = app.root / ".agents/skills/dev-server"
    text = (directory / "SKILL.md").read_text()
    assert len(text.splitlines()) < 60
    started = subprocess.check_output(
        [directory / "ensure-dev-server.sh", "web"], cwd="/", env=app.environment(), text=True
    )
    assert "started" in started
    (block,) = re.findall(r"```sh\n(.*?)```", text, re.S)
    output = subprocess.check_output(["bash", "-ec", block], cwd=app.root, env=app.environment(), text=True)
    assert "reused" in output and "<h1>Hello</h1>" in output
    source = "".join(file.read_text() for file in (REPO / "devkit").rglob("*.py"))
    assert [code for code in re.findall(r"`([a-z]+-[a-z]+)`", text) if f'"{code}"' not in source] == []
