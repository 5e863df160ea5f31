"""The `devkit agents` commands that edit saved agents, each in its own process."""

import json
import signal
import subprocess
import sys

import pytest

from devkit.agents.definitions.manage import get_agent, list_agents, manage_custom_agents, put_agent
from devkit.agents.definitions.schema import AgentValidationError
from devkit.agents.export import export_agents

AGENT = {"label": "Reviewer", "description": "Reviews changes", "instructions": "Read the diff.\n"}
SERVERS = json.dumps(
    {"mcpServers": {"chat": {"command": "python", "name": "Team chat"}, "gone": {"command": "nope-x"}}}
)


@pytest.fixture
def app(sandbox):
    checkout = sandbox.checkout({".mcp.json": SERVERS})
    with checkout.acting():
        yield checkout


def test_the_four_commands_save_show_list_and_remove(app):
    fields = AGENT | {"color": "#2563eb", "model": "openai/gpt-5", "serverOnly": False, "mcpServers": ["chat"]}
    fields |= {"tools": {"add": ["Read"], "exclude": ["mcp__chat__post*"]}, "draft": True, "instructions": "Ask [who]."}
    put = app.run("agents", "put", "reviewer", "--scope", "workspace", "--file", "-", input=json.dumps(fields))
    assert put.stdout == "created reviewer (workspace) in .amp/agents/reviewer\nplaceholders still to fill: [who]\n"
    fetched = app.json("agents", "get", "reviewer")
    assert (fetched["ok"], fetched["key"], fetched["scope"], fetched["agent"]) == (
        True,
        "reviewer",
        "workspace",
        fields,
    )
    listed = app.json("agents", "list")
    assert [(agent["key"], agent["draft"]) for agent in listed["agents"]] == [("reviewer", True)]
    assert listed["workspace"] == {"name": "app", "writable": True}
    assert listed["mcpServers"] == [
        {"id": "chat", "name": "Team chat", "scope": "workspace", "connected": True},
        {"id": "gone", "name": "gone", "scope": "workspace", "connected": False},
    ]
    app.run("agents", "delete", "reviewer")
    assert "unknown-agent" in app.run("agents", "get", "reviewer", status=2).stderr


def test_the_command_exits_2_with_every_field_that_is_invalid(app):
    invalid_json = json.dumps(AGENT | {"label": "x" * 30, "color": "red"})
    assert set(app.json("agents", "put", "a", "--file", "-", input=invalid_json, status=2)["fields"]) == {
        "label",
        "color",
    }
    assert "line 1" in app.run("agents", "put", "a", "--file", "-", input="{oops", status=2).stderr
    with pytest.raises(AgentValidationError, match="agent: is needed"):
        manage_custom_agents("put", "a")


KILLED_PUT = """
import os, sys
from devkit.agents.definitions.manage import put_agent
left = int(sys.argv[1])
def die(event, args):
    global left
    if event in ("os.rename", "os.remove") and "/agents/a/" in str(args[0]) and os.path.exists(args[0]):
        left -= 1
        if left < 0:
            os.kill(os.getpid(), 9)
sys.addaudithook(die)
put_agent("a", {"label": "New", "description": "new", "instructions": "new"})
"""


@pytest.mark.parametrize("existed", [True, False])
def test_a_put_killed_at_any_step_leaves_the_agent_as_it_was(app, existed):
    if existed:
        put_agent("a", AGENT)
    for step in range(10):
        result = subprocess.run([sys.executable, "-c", KILLED_PUT, str(step)], cwd=app.root, check=False)
        if result.returncode == 0:
            break
        assert result.returncode == -signal.SIGKILL
        listed = list_agents()
        assert (len(listed.agents), listed.problems) == (existed, [])
        assert not existed or get_agent("a").agent == AGENT
    assert step == 4
    assert get_agent("a").agent["instructions"] == "new"


def test_saving_runs_no_plugin_and_imports_no_engine(app):
    app.write(".amp/plugins/p.py", "open('ran', 'w')\ndef register(kit): kit.register_tool('count', '', {}, print)")
    file = app.write("agent.json", "\ufeff" + json.dumps(AGENT | {"tools": {"exclude": ["count"]}}))
    for command in (["put", "a", "--file", file], ["list"], ["get", "a"]):
        imports = app.run("agents", *command, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
        assert "msgspec" in imports
        assert not [name for name in ("pydantic_ai", "dbos", "sqlalchemy", "jsonschema") if name in imports]
    assert not (app.root / "ran").exists()


def test_a_field_given_twice_is_refused(app):
    twice = '{"label": "A", "description": "B", "instructions": "", "tools": {"exclude": ["Task"], "exclude": []}}'
    assert "'exclude' is given twice" in app.run("agents", "put", "a", "--file", "-", input=twice, status=2).stderr


def test_drafts_are_skipped_and_files_written_by_hand_are_kept(app):
    for key, fields in (("draft", {"draft": True}), ("fine", {}), ("mine", {})):
        put_agent(key, AGENT | fields)
    user_file = app.write(".claude/agents/mine.md", "by hand")
    result = app.run("agents", "export", "--to", "claude", status=2, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "--force" in result.stderr
    assert "pydantic_ai" not in result.stderr
    assert sorted(path.name for path in user_file.parent.iterdir()) == ["fine.md", "mine.md"]
    assert user_file.read_text() == "by hand"
    assert "skipped draft" in export_agents("claude", force=True).text()
    assert "Read the diff." in user_file.read_text()
