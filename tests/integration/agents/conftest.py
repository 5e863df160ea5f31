"""The tests that leave the worker running share one, because starting it takes seconds."""

import json
import sys

import pytest

from tests.support.agent_harness import AgentHarness
from tests.support.sandbox import REPO, Sandbox
from tests.support.scripted_model import ScriptedModel

MCP_SERVER = str(REPO / "tests/support/notes_mcp_server.py")


@pytest.fixture(scope="package")
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture(scope="package")
def harness(tmp_path_factory, model):
    servers = {
        "notes": {"command": sys.executable, "args": [MCP_SERVER], "env": {"NOTES_TOKEN": "${NOTES_KEY:-n0tes-t0ken}"}},
        "other": {"command": sys.executable, "args": [MCP_SERVER]},
        "dead": {"command": sys.executable, "args": ["-c", "raise SystemExit(1)"]},
    }
    files = {
        ".mcp.json": json.dumps({"mcpServers": servers}),
        ".env.local": "APP_SECRET=a-very-secret-value\n",
        "AGENTS.md": "House rule: tabs.\n",
        ".agents/skills/deploying/SKILL.md": "---\nname: deploying\ndescription: How to ship\n---\nPush.\n",
        "devkit.toml": '[services.web]\ncommand = "python -m http.server $PORT --bind 127.0.0.1"\n',
    }
    with Sandbox(tmp_path_factory.mktemp("agents")) as sandbox:
        harness = AgentHarness(sandbox.checkout(files), model)
        yield harness
        harness.client.database.close()
