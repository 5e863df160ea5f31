"""What differs on macOS. `pytest --macos` runs the other service tests on the same stand-in."""

import os
import resource
import socket
import subprocess

import psutil
import pytest

from devkit.core import operating_system, processes
from tests.support.sandbox import is_alive, wait_until
from tests.support.service_projects import SERVER, create_project, fetch_server_info, fetch_text, format_service_table


@pytest.mark.parametrize("is_macos", [True])
def test_every_process_runs_the_stand_in_and_a_service_keeps_the_callers_file_limit(sandbox):
    app = create_project(sandbox, format_service_table(command=f"ulimit -Sn > limit; {SERVER}"))
    sandbox.tmux("new-session", "-d", "-s", "dev", "sleep 600")  # a tmux server with the host's higher limit
    assert fetch_server_info(app.json("ensure")["url"])["cwd"] == str(app.root)
    assert "ready on" in fetch_text(
        f"http://localhost:{sandbox.port}/__dev/log"
    )  # the owner is recognised without /proc
    assert (app.root / "limit").read_text() == "256\n"
    daemon = psutil.Process(app.json("status")["own"]["devkit"]["pid"])
    assert daemon.rlimit(resource.RLIMIT_NOFILE)[0] == min(10_240, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    runner = daemon.parent()
    assert (
        processes.get_runner_run_path(runner) == processes.get_runner_run_path(runner.parent()) is not None
    )  # it forks only on macOS


@pytest.mark.parametrize("is_macos", [True])
def test_an_orphan_without_a_marker_is_found_by_its_session(sandbox):
    app = create_project(sandbox, format_service_table(command=f"env -u DEVKIT_RUN {SERVER} &"))
    result = app.json("ensure")
    pid = fetch_server_info(result["url"])["pid"]
    assert result["services"]["web"]["pid"] == pid
    app.run("stop")
    assert not is_alive(pid)


def test_a_listener_without_an_inode_is_checked_in_its_own_process_only(monkeypatch):
    monkeypatch.setattr(operating_system, "_IS_MACOS", True)
    monkeypatch.delattr(psutil, "pids")
    with socket.create_server(("127.0.0.1", 0)) as server:
        [listener] = [each for each in processes.list_listeners([psutil.Process()]) if each.fd == server.fileno()]
        assert listener.inode is None
        assert listener.is_still_open()
        reused_pid = processes.Listener(listener.port, listener.host, os.getpid(), listener.fd, None, 1.0)
        assert not reused_pid.is_still_open()
    assert not listener.is_still_open()


def test_a_process_that_raises_system_error_is_skipped(monkeypatch, tmp_path):
    read_command_line = psutil.Process.cmdline
    command, marker = ["sleep", "600"], processes.RUN_MARKER_VARIABLE
    with (
        subprocess.Popen(command, env={**os.environ, marker: f"{tmp_path}/readable/token"}) as readable,
        subprocess.Popen(command, env={**os.environ, marker: f"{tmp_path}/unreadable/token"}) as unreadable,
    ):
        failed_pids = set()

        def fail_once_or_always(process):
            if process.pid == unreadable.pid or process.pid not in failed_pids:
                failed_pids.add(process.pid)
                raise SystemError
            return read_command_line(process)

        try:
            wait_until(lambda: processes.find_run_names(str(tmp_path)) == {"readable", "unreadable"})
            monkeypatch.setattr(psutil.Process, "cmdline", fail_once_or_always)
            assert processes.find_run_names(str(tmp_path)) == {"readable"}
        finally:
            readable.kill()
            unreadable.kill()
