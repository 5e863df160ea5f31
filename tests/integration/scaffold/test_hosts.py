"""Each host's own command line finds what `init --for` wrote, with no network and no account."""

import json
import subprocess

import pytest

import devkit
from devkit.scaffold import skills
from tests.support.agent_hosts import HOST_PACKAGES
from tests.support.repositories import STATIC

pytestmark = pytest.mark.opt_in


def install_host(sandbox, host):
    """Return the project's root, and a function that runs the host there in a network namespace of its own."""
    app, prefix = sandbox.checkout(STATIC), sandbox.directory / "host"
    subprocess.run(["npm", "install", "--prefix", prefix, HOST_PACKAGES[host]], env=sandbox.env, check=True)
    assert devkit.init(hosts=host, cwd=app.root).ok

    def run_host(*arguments):
        command = ["unshare", "--map-root-user", "--net", prefix / "node_modules/.bin" / host, *arguments]
        # A file, since some of them exit before a pipe has taken all their output.
        with (sandbox.directory / "output").open("w+") as output:
            env = app.environment({"PWD": str(app.root)})
            subprocess.run(command, cwd=app.root, env=env, stdin=subprocess.DEVNULL, stdout=output, timeout=120)
            output.seek(0)
            return output.read()

    return app.root, run_host


def write_user_file(sandbox, name, text):
    (sandbox.user_home / name).parent.mkdir(exist_ok=True)
    (sandbox.user_home / name).write_text(text)


def test_amp(sandbox):
    """It lists skills only for someone who is signed in."""
    _, run_host = install_host(sandbox, "amp")
    assert "devkit mcp" in run_host("mcp", "list")


def test_claude(sandbox):
    _, run_host = install_host(sandbox, "claude")
    start = json.loads(run_host("-p", "hello", "--output-format", "stream-json", "--verbose").splitlines()[0])
    assert set(skills.list_skill_names()) <= set(start["skills"])
    assert [server["name"] for server in start["mcp_servers"]] == ["devkit"]


def test_codex(sandbox):
    root, run_host = install_host(sandbox, "codex")
    write_user_file(sandbox, ".codex/config.toml", f'[projects."{root}"]\ntrust_level = "trusted"\n')
    assert [server["name"] for server in json.loads(run_host("mcp", "list", "--json"))] == ["devkit"]
    prompt = run_host("debug", "prompt-input")
    assert "devkit ensure" in prompt and all(f"{name}/SKILL.md" in prompt for name in skills.list_skill_names())


def test_opencode(sandbox):
    _, run_host = install_host(sandbox, "opencode")
    assert "connected" in run_host("mcp", "list")
    assert set(skills.list_skill_names()) <= {skill["name"] for skill in json.loads(run_host("debug", "skill"))}


def test_copilot(sandbox):
    root, run_host = install_host(sandbox, "copilot")
    write_user_file(sandbox, ".copilot/config.json", json.dumps({"trustedFolders": [str(root)]}))
    assert "devkit" in run_host("mcp", "list")
    listed = run_host("skill", "list")
    assert all(f"{name} - " in listed for name in skills.list_skill_names())
