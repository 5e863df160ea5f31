import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from devkit.agents.definitions.manage import delete_agent, get_agent, list_agents, manage_custom_agents, put_agent
from devkit.agents.definitions.schema import AgentValidationError, parse_definition
from devkit.core.errors import UsageError

AGENT = {"label": "Reviewer", "description": "Reviews changes", "instructions": "Read the diff.\n"}
SERVERS = json.dumps(
    {"mcpServers": {"chat": {"command": "python", "name": "Team chat"}, "gone": {"command": "nope-x"}}}
)


@pytest.fixture
def app(sandbox):
    checkout = sandbox.checkout({".mcp.json": SERVERS})
    with checkout.acting():
        yield checkout


def test_a_put_replaces_everything_but_the_tools_people_wrote(app):
    put_agent("a", AGENT | {"color": "#fff", "draft": True}, "workspace")
    tool = app.write(".amp/agents/a/tools/count.py", "raise SystemExit('must not be run')")
    assert put_agent("a", AGENT | {"tools": ["count"]}, "workspace").action == "replaced"
    assert get_agent("a").agent == AGENT | {"tools": ["count"]}
    assert tool.exists()
    backup_directory = delete_agent("a").notes[0].split()[-1]
    assert os.listdir(f"{backup_directory}/tools") == ["count.py"]
    assert not tool.parent.parent.exists()


def test_personal_wins_a_key_conflict_and_list_says_so(app):
    put_agent("a", AGENT | {"label": "Ours"}, "workspace")
    assert "personal one wins" in put_agent("a", AGENT | {"label": "Mine"}).text()
    assert get_agent("a").agent["label"] == "Mine"
    assert [(row.scope, row.shadowed) for row in list_agents().agents] == [("personal", False), ("workspace", True)]
    assert "shadowed" in list_agents().text()
    assert delete_agent("a").notes == ["the workspace agent a remains"]


@pytest.mark.parametrize(
    ("change", "field", "reason"),
    [
        ({"label": "x" * 25}, "label", "the most is 24"),
        ({"label": " "}, "label", "empty"),
        ({"label": None}, "label", "missing"),
        ({"description": "x" * 120}, "description", "the most is 119"),
        ({"description": "a\nb"}, "description", "single line"),
        ({"color": "blue"}, "color", "hex"),
        ({"color": "#123456\n"}, "color", "hex"),
        ({"model": "gpt-5"}, "model", "provider/model"),
        ({"serverOnly": "yes"}, "serverOnly", "true or false"),
        ({"server_only": True}, "server_only", "'serverOnly'"),
        ({"mcpServers": ["chta"]}, "mcpServers", "'chat'"),
        ({"tools": ["shel_command"]}, "tools", "'shell_command'"),
        ({"tools": {"exclude": ["shel_*"]}}, "tools", "closest"),
        ({"tools": {"remove": ["Read"]}}, "tools", "remove"),
        ({"tools": "none"}, "tools", '"all"'),
        ({"tools": ["mcp__chat"]}, "tools", "closest"),
        ({"tools": {"exclude": ["mcp__chta__post"]}, "mcpServers": ["chat"]}, "tools", "mcp__chat__*"),
        ({"tools": {"add": ["Read"]}, "serverOnly": True}, "tools", "serverOnly"),
        ({"tools": ["shell_*"], "serverOnly": True}, "tools", "serverOnly"),
        ({"instructions": "\ud800"}, "instructions", "text"),
        ({"instructions": "x" * 1_000_001}, "instructions", "the most is"),
        ({"key": "b"}, "key", "saved as"),
    ],
)
def test_a_refused_put_names_the_field_and_changes_nothing(app, change, field, reason):
    put_agent("a", AGENT)
    with pytest.raises(AgentValidationError) as raised:
        put_agent("a", AGENT | {"instructions": "new"} | change)
    assert list(raised.value.fields) == [field]
    assert reason in raised.value.fields[field]
    assert get_agent("a").agent == AGENT


def test_an_mcp_tool_without_its_server_is_saved_with_a_word_on_what_is_missing(app):
    assert "until its server is in mcpServers" in put_agent("a", AGENT | {"tools": ["mcp__chat__post"]}).text()


def test_puts_at_once_never_mix_their_files(app):
    def put_and_get(number):
        put_agent("a", AGENT | {"label": str(number), "instructions": str(number)}, cwd=app.root)
        return get_agent("a", cwd=app.root).agent

    with ThreadPoolExecutor(4) as pool:
        assert all(agent["label"] == agent["instructions"] for agent in pool.map(put_and_get, range(24)))


@pytest.mark.parametrize("key", ["../x", "a/b", "/tmp/x", ".", "..", "", "A", "a\n", "a_b", "é", "-a", "a" * 65])
def test_a_key_cannot_leave_its_directory(app, key):
    for action in ("put", "get", "delete"):
        with pytest.raises(AgentValidationError, match="key"):
            manage_custom_agents(action, key, "workspace", AGENT)
    assert not (app.root / ".amp").exists()


def test_links_in_a_checkout_reach_nothing_outside_it(app, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "private").write_text("private")
    put_agent("a", AGENT, "workspace")
    (app.root / ".amp/agents/b").symlink_to(outside)
    (text := app.root / ".amp/agents/a/instructions.md").unlink()
    text.symlink_to(outside / "private")
    with pytest.raises(AgentValidationError, match="link"):
        put_agent("b", AGENT, "workspace")
    with pytest.raises(AgentValidationError, match="link"):
        get_agent("a")
    put_agent("a", AGENT, "workspace")
    assert [(path.name, path.read_text()) for path in outside.iterdir()] == [("private", "private")]


def test_any_instructions_come_back_exactly(app):
    @given(st.text())
    @example("\ufeff---\r\n'''\"\"\"\x00\r`${x}` \n\n")
    def check_round_trip(text):
        put_agent("a", AGENT | {"instructions": text})
        assert get_agent("a").agent["instructions"] == text

    check_round_trip()


def test_files_saved_on_windows_read_the_same_and_a_broken_one_hides_no_others(app):
    app.write(".amp/agents/a/agent.toml", '\ufefflabel = "Reviewer"\r\ndescription = "Reviews changes"\r\n')
    app.write(".amp/agents/a/instructions.md", "\ufeffRead the diff.\n")
    app.write(".amp/agents/b/agent.toml", "label = ")
    app.write(".mcp.json", "{")
    assert get_agent("a").agent == AGENT
    listed = list_agents()
    assert [row.key for row in listed.agents] == ["a"]
    assert ["b/agent.toml" in listed.problems[0], ".mcp.json" in listed.problems[1]] == [True, True]
    with pytest.raises(UsageError, match=r"agent\.toml"):
        get_agent("b")


def test_placeholders_exclude_markdown_syntax():
    text = """Post to [channel name] by [time]: cc [channel name]. See [docs](http://x.test), [ref], ![a](b), a[i], [1].
- [ ] one
- [x] `[code]`
```
[fenced]
```
[ref]: https://x.test
[team]: who to ask"""
    assert parse_definition(AGENT | {"instructions": text}).find_placeholders() == [
        "[channel name]",
        "[time]",
        "[team]",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"mcpServers": {\n// notes\n}}', "line 3"),
        ('{"servers": {"notes": {"command": "x"}}}', "under `mcpServers`"),
        ('{"mcpServers": {"notes": {"command": "x", "args": [8080]}}}', "the server 'notes': Expected `str`"),
    ],
)
def test_a_wrong_mcp_config_is_explained(app, text, cause):
    app.write(".mcp.json", text)
    assert cause in list_agents().problems[0]
