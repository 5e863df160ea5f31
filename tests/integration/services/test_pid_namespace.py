"""A caller in its own PID namespace, as in a coding agent's sandbox."""

import json
import os
import subprocess

import pytest

from tests.support.sandbox import BIN, is_alive
from tests.support.service_projects import create_project, format_service_table, list_started_pids, list_windows

pytestmark = pytest.mark.parametrize("is_macos", [False])  # these use Linux namespaces


def run_in_sandbox(app, *args):
    user_namespace = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
    command = ["unshare", *user_namespace, "--pid", "--fork", "--mount-proc", BIN / "devkit", "--json", *args]
    process = subprocess.run(command, cwd=app.root, env=app.environment(), capture_output=True, timeout=120)
    assert process.stdout, process.stderr
    return json.loads(process.stdout)


def find_check(report, name):
    return next(check for check in report["checks"] if check["name"] == name)


def test_warm_commands_work_and_the_others_refuse_without_changing_anything(sandbox):
    app = create_project(sandbox)
    before = app.json("ensure")
    assert run_in_sandbox(app, "ensure")["services"]["web"]["action"] == "reused"
    assert run_in_sandbox(app, "url")["url"] == before["url"]
    for command in (["restart"], ["stop"], ["task", "build", "--", "true"]):
        assert run_in_sandbox(app, *command)["error"]["code"] == "other-pid-namespace"
    assert "PID namespace" in find_check(run_in_sandbox(app, "doctor"), "services")["detail"]

    original_config = (app.root / "devkit.toml").read_text()
    app.write("devkit.toml", format_service_table(env={"CHANGED": "1"}))
    assert run_in_sandbox(app, "ensure")["error"]["code"] == "other-pid-namespace"
    app.write("devkit.toml", original_config)

    after = app.json("ensure")
    assert (after["url"], after["services"]["web"]["action"]) == (before["url"], "reused")
    assert len(list_started_pids(app)) == 1 and is_alive(before["services"]["web"]["pid"])


def test_a_tmux_server_outside_the_sandbox_gets_no_window(sandbox):
    app = create_project(sandbox)
    sandbox.tmux("new-session", "-d", "-s", "dev", "-n", "editor", "sleep 600")
    error = run_in_sandbox(app, "ensure")["error"]
    assert error["code"] == "other-pid-namespace"
    assert find_check(run_in_sandbox(app, "doctor"), "tmux server")["detail"] == error["message"]
    assert list_windows(sandbox) == ["editor"] and not list_started_pids(app)
    assert app.json("ensure")["ok"]


def test_services_that_ended_with_their_sandbox_start_again(sandbox):
    app = create_project(sandbox)
    url = run_in_sandbox(app, "ensure")["url"]
    assert app.json("ensure")["url"] == url
