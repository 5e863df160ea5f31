"""The first release, taken from git history, and this version each replace the other's daemon."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support.sandbox import REPO, is_alive

RELEASE = "07ab052"


@pytest.fixture
def installation(tmp_path):
    """A directory that holds the release's `devkit` package."""
    archive = subprocess.run(["git", "archive", RELEASE, "devkit"], cwd=REPO, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this copy of the repository has no commit {RELEASE}: run `git fetch --unshallow`")
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive.stdout, check=True)
    return tmp_path


def run_from(installation, app, *args):
    command = [sys.executable, "-P", "-m", "devkit", "--json", *args]
    env = app.environment({"PYTHONPATH": str(installation)})
    process = subprocess.run(command, cwd=app.root, env=env, capture_output=True, text=True, timeout=120)
    assert process.stdout, process.stderr
    return json.loads(process.stdout)


def get_daemon_pid(installation, app):
    return run_from(installation, app, "status")["own"]["devkit"]["pid"]


def upgrade_in_place(installation):
    shutil.rmtree(installation / "devkit")
    shutil.copytree(REPO / "devkit", installation / "devkit")


def check_session_is_reopened(installation, app, url):
    """The first step finds its session gone with the old daemon, and reopens the page for the next one."""
    assert run_from(installation, app, "browser", "eval", "location.href")["error"]["code"] == "page-lost"
    assert run_from(installation, app, "browser", "eval", "location.href")["value"] == url


def test_a_browser_step_replaces_the_daemon_of_the_other_version(app, installation):
    url = run_from(installation, app, "browser", "open", "/orders")["url"]
    released_pid = get_daemon_pid(installation, app)
    assert app.json("status")["own"]["devkit"]["state"] == "stale"
    check_session_is_reopened(REPO, app, url)
    assert not is_alive(released_pid)

    current_pid = get_daemon_pid(REPO, app)
    assert run_from(installation, app, "browser", "open", "/orders")["url"] == url
    assert not is_alive(current_pid)

    released_pid = get_daemon_pid(installation, app)
    upgrade_in_place(installation)
    check_session_is_reopened(installation, app, url)
    assert not is_alive(released_pid)
