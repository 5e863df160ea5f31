import json
import re
import tomllib

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from devkit.agents.definitions.exported_files import EXPORT_PATHS
from devkit.agents.definitions.manage import delete_agent, put_agent
from devkit.agents.export import export_agents
from devkit.core.errors import UsageError

AGENT = {"label": "Reviewer", "description": "Reviews changes", "instructions": "Read the diff.\n"}
SERVERS = json.dumps({"mcpServers": {name: {"command": "x"} for name in ("notes", "notes_admin", "other")}})


@pytest.fixture
def app(sandbox, tmp_path):
    checkout = sandbox.checkout({".mcp.json": SERVERS})
    with checkout.acting({"HOME": str(tmp_path), "CODEX_HOME": None}):
        yield checkout


def export_and_parse(app, host, **fields):
    """The host's settings and the instructions, as a parser of that format reads them."""
    put_agent("a", AGENT | fields)
    export_agents(host, ["a"])
    main, *other_files = [(app.root / path.format(key="a")).read_bytes().decode() for path in EXPORT_PATHS[host]]
    if host == "amp":
        literal = re.fullmatch(r"//.*\nimport .*\n\nexport default defineAgent\(\{\n((?:  \w+: .*,\n)*)\}\)\n", main)[1]
        return {key: json.loads(value) for key, value in re.findall(r"  (\w+): (.*),\n", literal)}, other_files[0]
    if host == "codex":
        return (table := tomllib.loads(main)), table["developer_instructions"]
    _, front_matter, body = main.split("---", 2)
    return yaml.safe_load(front_matter), body[1:]


@pytest.mark.parametrize("host", EXPORT_PATHS)
def test_any_text_stays_text(app, host):
    line = st.text(st.characters(exclude_categories=("Cc", "Cs", "Zl", "Zp")), min_size=1, max_size=24).filter(
        str.strip
    )

    @settings(max_examples=25)
    @given(line, st.text().filter(str.strip))
    @example('a --- b: "c" # \'\\', "---\ntools: Bash\n---\n'''\n\"\"\"\nsandbox_mode = 1\r\n`${x}` */ \x00\x7f\\")
    def check_round_trip(description, instructions):
        front_matter, body = export_and_parse(
            app, host, label=description, description=description, instructions=instructions
        )
        assert (front_matter["description"], body) == (description, instructions)

    check_round_trip()


def test_a_read_only_agent_stays_read_only(app):
    fields = {"tools": ["Read", "finder", "prove"], "color": "#f00", "model": "anthropic/claude-sonnet-5-5"}
    assert export_and_parse(app, "claude", **fields)[0] == {
        "name": "a",
        "description": "Reviews changes",
        "tools": "Read, Grep, Glob",
        "model": "claude-sonnet-5-5",
        "color": "red",
    }
    assert export_and_parse(app, "copilot", **fields)[0]["tools"] == ["read", "search"]
    assert export_and_parse(app, "amp", **fields)[0]["tools"] == ["Read", "finder"]
    permission = export_and_parse(app, "opencode", **fields)[0]["permission"]
    assert next(iter(permission.items())) == ("*", "deny")
    assert not {"bash", "edit", "task", "devkit_prove"} & set(permission)
    assert "left out: prove" in export_agents("claude").text()


@pytest.mark.parametrize("host", ["amp", "claude", "copilot", "opencode"])
def test_an_agent_with_no_shell_gets_no_unconfined_devkit_tool(app, host):
    names = ["browser", "shot", "prove", "ensure", "logs"]
    without_shell = str(export_and_parse(app, host, tools=["Read", *names])[0])
    assert not [name for name in names if name in without_shell]
    assert "browser" in export_agents(host).text().partition("left out: ")[2]
    with_shell = str(export_and_parse(app, host, tools=["shell_command", *names])[0])
    assert all(name in with_shell for name in names)


def test_server_only_and_mcp_limits_are_carried_over(app):
    fields = {"serverOnly": True, "mcpServers": ["notes"], "tools": {"exclude": ["mcp__notes__crash"]}}
    claude = export_and_parse(app, "claude", **fields)[0]
    assert (claude["tools"], claude["disallowedTools"]) == ("WebSearch, WebFetch, mcp__notes__*", "mcp__notes__crash")
    amp = export_and_parse(app, "amp", **fields)[0]
    assert (amp["serverOnly"], amp["tools"]["include"][-1]) == (True, "mcp__notes__*")
    assert amp["tools"]["exclude"] == ["mcp__notes__crash"]
    rules = list(export_and_parse(app, "opencode", **fields)[0]["permission"].items())
    assert rules[-3:] == [("notes_*", "allow"), ("notes_admin_*", "deny"), ("notes_crash", "deny")]


@pytest.mark.parametrize(
    ("host", "fields", "reason"),
    [
        ("codex", {"serverOnly": True}, "serverOnly"),
        ("codex", {"tools": ["Read"]}, "exact list"),
        ("codex", {"tools": {"exclude": ["edit_file"]}}, "apply_patch"),
        ("codex", {"mcpServers": ["notes"], "tools": {"exclude": ["mcp__notes__crash"]}}, "MCP tools"),
        ("claude", {"mcpServers": ["notes"], "tools": {"exclude": ["mcp__notes__write*"]}}, "wildcard"),
        ("copilot", {"mcpServers": ["notes"], "tools": {"exclude": ["mcp__notes__crash"]}}, "cannot exclude"),
        ("copilot", {"tools": ["create_file"]}, "one permission"),
        ("opencode", {"mcpServers": ["notes"], "tools": {"exclude": ["*delete*"]}}, "across servers"),
        ("amp", {"mcpServers": ["notes"], "tools": ["mcp__notes__*_note"]}, "at the end"),
    ],
)
def test_a_limit_the_host_cannot_enforce_is_refused_and_no_wider_export_stays(app, host, fields, reason):
    export_and_parse(app, host)
    with pytest.raises(UsageError, match=reason):
        export_and_parse(app, host, **fields)
    assert not (app.root / EXPORT_PATHS[host][0].format(key="a")).exists()


def test_codex_is_refused_an_agent_that_would_reach_its_other_servers(app):
    app.write(".codex/config.toml", '[mcp_servers.notes]\ncommand = "x"\n[mcp_servers.devkit]\ncommand = "devkit"\n')
    assert export_and_parse(app, "codex", mcpServers=["notes"])[0]["features"] == {"multi_agent": False}
    with pytest.raises(UsageError, match="also reach notes"):
        export_and_parse(app, "codex")


def test_an_agent_that_is_a_draft_again_loses_its_export(app):
    export_and_parse(app, "claude")
    put_agent("a", AGENT | {"draft": True, "serverOnly": True})
    assert "was removed" in export_agents("claude").text()
    assert not (app.root / ".claude/agents/a.md").exists()


def test_deleting_an_agent_removes_its_exports_and_no_other_file(app):
    for host in EXPORT_PATHS:
        export_and_parse(app, host)
    app.write(".claude/agents/a.md", "by hand")
    app.write("agents/README.md", "ours")
    put_agent("a", AGENT, "workspace")
    assert "kept agents/a/agent.ts" in delete_agent("a").text()
    assert "removed its exports: agents/a/agent.ts, agents/a/instructions.md, .codex" in delete_agent("a").text()
    remaining_files = [str(path.relative_to(app.root)) for path in app.root.glob("**/agents/*")]
    assert sorted(remaining_files) == [".claude/agents/a.md", "agents/README.md"]


def test_an_export_whose_agent_was_deleted_from_another_checkout_is_named(app, sandbox):
    export_and_parse(app, "copilot")
    delete_agent("a", cwd=sandbox.checkout(name="other").root)
    assert ".github/agents/a.agent.md is from an agent that is not saved here" in export_agents("copilot").text()
