"""Unusual settings of the machine: each works, or the error names the fix and `doctor` reports the same."""

import json
import os
import subprocess

import pytest

import devkit
from devkit.core.context import Caller
from tests.support.sandbox import BIN
from tests.support.service_projects import create_project, fetch_server_info, format_service_table

USER_NAMESPACE = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
ASCII_LOCALE = {"LC_ALL": "C", "LANG": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
pytestmark = pytest.mark.parametrize("is_macos", [False])  # these use Linux namespaces


def run_shell(app, script, *prefix, env=None):
    command = [*prefix, "sh", "-c", script]
    return subprocess.run(command, cwd=app.root, env=app.environment(env), capture_output=True, text=True, timeout=120)


def list_failures(report):
    return [(check["detail"], check["fix"]) for check in report["checks"] if not check["ok"]]


def test_a_read_only_home_names_the_fix_in_ensure_and_doctor(sandbox, tmp_path):
    app = create_project(sandbox)
    (home_directory := tmp_path / "home").mkdir()
    env = {"HOME": str(home_directory), "DEVKIT_HOME": None, "XDG_STATE_HOME": None}

    def run_with_read_only_home(command, **more_env):
        script = f'mount -t tmpfs -o ro none "$HOME" && {BIN}/devkit --json {command}'
        return json.loads(run_shell(app, script, "unshare", *USER_NAMESPACE, "--mount", env=env | more_env).stdout)

    error = run_with_read_only_home("ensure")["error"]
    assert "DEVKIT_HOME" in error["fix"]
    assert (error["message"], error["fix"]) in list_failures(run_with_read_only_home("doctor"))
    assert run_with_read_only_home("ensure", DEVKIT_HOME=str(sandbox.home))["ok"]


def test_services_outlive_a_tmux_config_that_ends_unattached_sessions(sandbox, tmp_path):
    options = ["-s exit-unattached on", "-g destroy-unattached on", "-g remain-on-exit on", "-g base-index 1"]
    (tmp_path / ".tmux.conf").write_text("".join(f"set {option}\n" for option in options))
    app, env = create_project(sandbox), {"HOME": str(tmp_path)}
    app.run("ensure", env=env)
    assert sandbox.tmux("show-options", "-gv", "base-index") == "1\n"
    assert app.json("ensure", env=env)["services"]["web"]["action"] == "reused"


def test_doctor_reports_a_tmux_socket_directory_that_tmux_refuses(sandbox, tmp_path):
    (socket_directory := tmp_path / f"tmux-{os.getuid()}").mkdir()
    socket_directory.chmod(0o777)
    report = create_project(sandbox).json("doctor", env={"TMUX_TMPDIR": str(tmp_path)}, status=3)
    assert any("unsafe permissions" in detail for detail, _ in list_failures(report))


def test_closed_or_full_standard_streams(sandbox):
    app = create_project(sandbox)
    assert run_shell(app, "devkit ensure <&- >&- 2>&-").returncode == 0
    assert run_shell(app, "devkit no-such-command 2>/dev/full").returncode == 2
    for command in ("ensure", "--help"):
        process = run_shell(app, f"devkit {command} >/dev/full")
        assert process.returncode == 3
        assert process.stderr.startswith("error[system-error]: No space left on device: standard output\nnext: ")
        assert len(process.stderr.splitlines()) == 2
    assert app.json("ensure")["services"]["web"]["action"] == "reused"


def test_non_ascii_values_and_paths_under_an_ascii_locale(sandbox):
    app = create_project(
        sandbox, format_service_table(env={"SHOP_TITLE": "Café"}), name="café", files={".env.local": "CITY=Zürich\n"}
    )
    assert app.run("exec", "--", "printenv", "CITY", env=ASCII_LOCALE).stdout == "Zürich\n"
    server_env = fetch_server_info(app.json("ensure", env=ASCII_LOCALE)["url"])["env"]
    assert os.fsencode(server_env["SHOP_TITLE"]) == "Café".encode()  # the server decodes it as ASCII
    assert app.run("exec", "--", "printenv", "CITY", env=ASCII_LOCALE).stdout == "Zürich\n"


def test_a_tilde_in_devkit_home_is_expanded_for_every_caller(sandbox, tmp_path):
    app = create_project(sandbox)
    with Caller(app.root, app.environment({"HOME": str(tmp_path), "DEVKIT_HOME": "~/state"})).activate():
        assert devkit.url().url == app.json("url", env={"DEVKIT_HOME": str(tmp_path / "state")})["url"]
    assert (tmp_path / "state/checkouts").is_dir()
