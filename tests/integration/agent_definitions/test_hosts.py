"""Each export, read by its host's own command line, which is pointed at the scripted model."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from devkit.agents.definitions.manage import put_agent
from devkit.agents.export import export_agents
from tests.support.agent_hosts import HOST_PACKAGES
from tests.support.sandbox import REPO, wait_until
from tests.support.scripted_model import ScriptedModel, call_tool

pytestmark = [pytest.mark.opt_in, pytest.mark.timeout(1200)]
MCP_SERVER = str(REPO / "tests/support/notes_mcp_server.py")
PACKAGES = [*HOST_PACKAGES.values(), "typescript"]
TEXT = "MARK\n---\ntools: Bash\n---\n@private.txt !`cat private.txt` {file:./private.txt} ${HOME} ''' \"\"\" \\ ü"
AGENTS = {
    "plain": {"mcpServers": ["notes"]},
    "reader": {"tools": ["Read", "mcp__notes__add_numbers"], "mcpServers": ["notes"], "color": "#f80"},
    "remote": {"serverOnly": True, "mcpServers": ["notes"]},
    "no-shell": {"tools": {"exclude": ["shell_command"]}},
}
SHELL = {"Bash", "bash"}
WRITE = {"Edit", "Write", "edit", "write", "create", "apply_patch"}
READ = {"Read", "read", "view"}


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """HOST_CLIS names a directory where they are installed already."""
    if not (directory := os.environ.get("HOST_CLIS")):
        directory = tmp_path_factory.mktemp("hosts")
        subprocess.run(["npm", "install", "--prefix", directory, "--no-audit", "--no-fund", *PACKAGES], check=True)
    return Path(directory, "node_modules")


@pytest.fixture(scope="module")
def model():
    with ScriptedModel() as scripted_model:
        yield scripted_model


@pytest.fixture
def host(sandbox, model, programs, tmp_path):
    stdio = {name: {"command": sys.executable, "args": [MCP_SERVER]} for name in ("notes", "other")}
    opencode = {
        "model": "local/scripted",
        "provider": {"local": {"npm": "@ai-sdk/openai-compatible", "models": {"scripted": {}}}},
        "mcp": {name: {"type": "local", "command": [sys.executable, MCP_SERVER]} for name in stdio},
    }
    opencode["provider"]["local"]["options"] = {"baseURL": f"{model.url}/v1"}
    files = {".mcp.json": json.dumps({"mcpServers": stdio}), "opencode.json": json.dumps(opencode)}
    app = sandbox.checkout(files | {"private.txt": "PRIVATE"})
    (home := tmp_path / "home").mkdir()
    env = {
        **{key: sandbox.env[key] for key in ("PATH", "TEST_SANDBOX")},
        "HOME": str(home),
        **model.env,
        # Whatever else a host tries to reach ends at the scripted server, which refuses it.
        "HTTPS_PROXY": model.url,
        "HTTP_PROXY": model.url,
        "NO_PROXY": "127.0.0.1,localhost",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "AMP_SKIP_UPDATE_CHECK": "1",
        "COPILOT_OFFLINE": "true",
        "COPILOT_PROVIDER_BASE_URL": f"{model.url}/v1",
        "COPILOT_MODEL": "gpt-4.1",
        **{f"OPENCODE_DISABLE_{name}": "1" for name in ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS")},
    }

    def run_host(program, *args):
        options = {"cwd": app.root, "env": env, "stdin": subprocess.DEVNULL, "text": True, "timeout": 240}
        return subprocess.check_output([programs / ".bin" / program, *args], **options)

    run_host.app, run_host.home = app, home
    with app.acting({"HOME": str(home), "CODEX_HOME": None}):
        for key, fields in AGENTS.items():
            put_agent(key, {"label": key, "description": 'Has --- and: "more"', "instructions": TEXT, **fields})
        yield run_host


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("claude", ["--mcp-config", ".mcp.json", "-p"]),
        ("copilot", ["--additional-mcp-config", "@.mcp.json", "-p"]),
        ("opencode", ["run"]),
    ],
)
def test_the_host_offers_its_model_no_more_than_the_agent_has(host, model, name, command):
    export_agents(name)
    offered = {}
    for key in AGENTS:
        before = len(model.requests)
        host(name, *command, "hello", "--agent", key)
        request = next(request for request in model.requests[before:] if "MARK" in request.system)
        assert TEXT in request.system
        assert "PRIVATE" not in json.dumps(request.body)
        assert not [tool for tool in request.tools if "other" in tool or tool.lower() in ("task", "agent")]
        kinds = {"shell": SHELL, "write": WRITE, "read": READ}
        offered[key] = {kind for kind, tools in kinds.items() if tools & set(request.tools)}
        offered[key] |= {word for word in ("add_numbers", "crash") if any(word in tool for tool in request.tools)}
    assert offered == {
        "plain": {"shell", "write", "read", "add_numbers", "crash"},
        "reader": {"read", "add_numbers"},
        "remote": {"add_numbers", "crash"},
        "no-shell": {"write"},
    }


def test_codex_starts_the_agent_with_its_instructions(host, model):
    (host.home / ".codex").mkdir()
    (host.home / ".codex/config.toml").write_text(
        f'model = "scripted"\nmodel_provider = "local"\n[model_providers.local]\nname = "local"\n'
        f'base_url = "{model.url}/v1"\n[projects."{host.app.root}"]\ntrust_level = "trusted"\n'
    )
    export_agents("codex", ["plain"])
    spawn = call_tool("multi_agent_v1.spawn_agent", agent_type="plain", message="as the child")
    model.add_script(
        "start the agent", spawn, lambda request: wait_until(lambda: model.list_requests("as the child")) and "done"
    )
    host("codex", "exec", "start the agent")
    child = model.list_requests("as the child")[0]
    assert TEXT in child.system
    assert "multi_agent_v1" not in child.tools


def test_amps_own_types_accept_the_agent(host):
    """Amp runs an agent only when signed in, but its command line prints the types that `agent.ts` must meet."""
    export_agents("amp")
    docs = host("amp", "plugins", "show-docs")
    types = docs[docs.index("declare module '@ampcode/plugin'") :]
    host.app.write("amp.d.ts", types[: types.index("\n}\n") + 3])
    files = [f"agents/{key}/agent.ts" for key in AGENTS]
    assert host("tsc", "--noEmit", "--strict", "--skipLibCheck", "--target", "es2022", "amp.d.ts", *files) == ""
    assert (host.app.root / "agents/plain/instructions.md").read_text() == TEXT
