import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import devkit
from devkit.services import tmux
from tests.support.sandbox import BIN, wait_until
from tests.support.service_projects import create_project, fetch_server_info, list_command_lines, list_windows


def test_shares_the_users_server_without_taking_its_sessions_windows_or_environment(sandbox):
    sandbox.env |= {"FOO": "old", "GONE": "old"}
    sandbox.tmux("new-session", "-d", "-s", "dev-other", "sleep 600", ";", "set", "-g", "remain-on-exit", "on")
    big = "v" * 20_000 + ";"
    app = create_project(sandbox)
    env = fetch_server_info(app.json("ensure", env={"FOO": "new", "GONE": None, "BIG": big, "LC_ALL": "C"})["url"])[
        "env"
    ]
    assert (env["FOO"], env["BIG"], env["PATH"]) == ("new", big, sandbox.env["PATH"])
    assert "GONE" not in env
    assert not any(big in line for line in list_command_lines(sandbox))
    assert len(sandbox.tmux("list-windows", "-t", "=dev-other").splitlines()) == 1
    sandbox.tmux("new-window", "-d", "-t", "=dev:", "-n", "mine", "sleep 600")
    app.run("stop")
    wait_until(lambda: list_windows(sandbox) == ["mine"])


@pytest.mark.parametrize("name", ["shop.v2", "a b ü it's;", "#(touch ran)", "-" + "long" * 50])
def test_any_directory_name_and_a_long_home_work(sandbox, name):
    app = create_project(sandbox, name=name)
    env = {"DEVKIT_HOME": str(sandbox.home / ("h" * 200)), "LC_ALL": "C"}
    assert fetch_server_info(app.json("ensure", env=env)["url"])["cwd"] == str(app.root)
    assert app.json("ensure", env=env)["services"]["web"]["action"] == "reused"
    assert f"{name.replace('#', '_')}/web" in list_windows(sandbox)
    app.run("stop", env=env)


def test_a_missing_tmux_says_how_to_install_it(sandbox, tmp_path):
    (tmp_path / "git").symlink_to(shutil.which("git"))
    error = create_project(sandbox).json("ensure", env={"PATH": f"{BIN}:{tmp_path}"}, status=3)["error"]
    assert error["code"] == "tmux-missing"
    assert "install tmux" in error["fix"]


def test_a_silent_tmux_server_is_an_error_and_no_hang(sandbox, monkeypatch):
    server = int(sandbox.tmux("new-session", "-d", "-P", "-F", "#{pid}", "sleep 600"))
    os.kill(server, signal.SIGSTOP)
    app = create_project(sandbox)
    monkeypatch.setattr(tmux, "_TIMEOUT_SECONDS", 0.2)
    with pytest.raises(devkit.MachineError) as direct_error:
        devkit.ensure(cwd=app.root)
    with pytest.raises(devkit.MachineError) as libtmux_error:
        tmux._run_command(sandbox.env, "list-windows")
    assert direct_error.value.code == libtmux_error.value.code == "tmux-silent"
    os.kill(server, signal.SIGCONT)
    assert Path(fetch_server_info(app.json("ensure")["url"])["cwd"]) == app.root
    assert len((app.root / "starts").read_text().split()) == 1


@pytest.mark.parametrize("variable", ["TMUX", "TMUX_TMPDIR"])
def test_the_callers_environment_selects_the_server_and_not_this_processs(sandbox, variable):
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        env = {**sandbox.env, "TMUX_TMPDIR": directory}
        socket_path = f"{directory}/tmux-{os.getuid()}/{env['DEVKIT_TMUX_SOCKET']}"
        tmux.open_window(env, "first", "unused", ["sleep", "600"], "id")
        if variable == "TMUX":
            env |= {"TMUX": f"{socket_path},1,0", "DEVKIT_TMUX_SOCKET": ""}
        tmux.open_window(env, "second", "unused", ["sleep", "600"], "id")
        command = ["tmux", "-S", socket_path, "list-windows", "-t", "=dev", "-F", "#{window_name}"]
        assert subprocess.check_output(command, text=True).split() == ["first", "second"]
    assert list_windows(sandbox) == []


def test_only_a_name_that_another_checkout_has_is_replaced_whatever_the_locale(sandbox, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    for name, checkout_id in [("ü/web", "6001"), ("ö/web", "6002"), ("ü/web", "6003"), ("ö/web", "6002")]:
        tmux.open_window(sandbox.env, name, f"unique-{checkout_id}", ["sleep", checkout_id], checkout_id)
    assert list_windows(sandbox) == ["unique-6003", "ö/web", "ö/web", "ü/web"]


def test_libtmux_and_httpx2_are_not_imported_until_they_are_used():
    code = "import sys, devkit.api.services, devkit.services.tmux, devkit.services.probe; print(*sys.modules)"
    assert not {"libtmux", "httpx2"} & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
