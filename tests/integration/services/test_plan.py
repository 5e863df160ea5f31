"""Planning only reads, and applying plans again under the checkout's lock."""

import os
import signal

import pytest

from devkit.core import paths, storage
from devkit.ipc import client, protocol
from devkit.project import Project
from devkit.services.ensure import apply_plan
from devkit.services.plan import EnsureOptions, plan_ensure
from tests.support.sandbox import is_alive, wait_until
from tests.support.service_projects import create_project, format_service_table, list_started_pids, list_windows

pytestmark = pytest.mark.parametrize("is_macos", [False])  # these call the Python API


def create_plan(app):
    return plan_ensure(Project.load(app.root), EnsureOptions(), timeout=60)


def list_actions(plan):
    return [(action.kind, action.target) for action in plan.actions]


def get_file_versions(app):
    """Return the inode and modification time of each file of the checkout and of devkit's state, but for the log."""
    files = [path for root in (app.root, app.sandbox.home) for path in root.rglob("*") if path.is_file()]
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in files if path.suffix != ".log"}


def test_the_first_plan_lists_every_action_and_writes_nothing(sandbox):
    app = create_project(
        sandbox, 'secrets = ["KEY"]', format_service_table(needs=["db"]), format_service_table("db", kind="postgres")
    )
    assert Project.load(app.root).state_directory.is_dir()  # the checkout's identity is created on first use
    before = get_file_versions(app)
    actions = list_actions(create_plan(app))
    assert actions[:3] == [("write-secrets", ""), ("lease-ports", ""), ("create-password", "db")]
    assert sorted(actions[3:]) == [("start", "db"), ("start", "devkit"), ("start", "web")]
    assert get_file_versions(app) == before
    assert not sandbox.processes()


def test_a_plan_is_a_value_and_only_apply_acts_on_it(sandbox):
    app = create_project(
        sandbox,
        format_service_table(needs=["api"]),
        format_service_table("api", health="/"),
        format_service_table("docs", health="/"),
    )
    outdated_plan = create_plan(app)
    first = apply_plan(outdated_plan)
    assert {each.action for each in first.services.values()} == {"started"}
    assert {each.action for each in apply_plan(outdated_plan).services.values()} == {"reused"}

    with storage.lock_file(outdated_plan.project.state_directory / "lock", 1):  # a plan with no actions needs no lock
        plan = create_plan(app)
        assert (plan.actions, apply_plan(plan).url) == ([], first.url)
    assert {name: each.state for name, each in plan.observations.items()} == dict.fromkeys(
        ["web", "api", "docs", "devkit"], "healthy"
    )

    os.kill(first.services["api"].pid, signal.SIGKILL)
    wait_until(lambda: create_plan(app).observations["api"].state == "dead")
    (app.root / ".amp/dev-ports.json").unlink()
    plan = create_plan(app)
    assert sorted(list_actions(plan)) == [("observe", "web"), ("restart", "api"), ("write-ports-file", "")]
    request = ("command", str(app.root), app.environment(), paths.PACKAGE_DIRECTORY, ["ensure"])
    socket_path = paths.get_daemon_socket_path(sandbox.env, str(app.root))
    kind, daemon_actions = protocol.exchange_frames(socket_path, request, print, 60)
    assert kind == "plan" and set(plan.actions) <= set(daemon_actions)
    assert len(list_started_pids(app)) == 3 and not (app.root / ".amp/dev-ports.json").exists()

    result = apply_plan(plan)
    assert {name: each.action for name, each in result.services.items()} == {
        "web": "reused",
        "api": "restarted",
        "docs": "reused",
    }
    assert is_alive(result.services["api"].pid)
    assert create_plan(app).actions == []


def test_a_daemon_that_applies_a_plan_starts_the_services_and_not_itself(sandbox):
    app = create_project(sandbox)
    with client.register_local_daemon(app.root, daemon=object()):
        assert apply_plan(create_plan(app)).services["web"].action == "started"
    assert list_windows(sandbox) == ["app/web"]
