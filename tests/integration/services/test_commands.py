"""task, exec, env, up and attach."""

import os
import pty
import select
import signal
import subprocess

from tests.support.in_process_cli import run_json
from tests.support.sandbox import is_alive, wait_until
from tests.support.service_projects import create_project, list_live_pids, list_windows


def test_a_task_has_a_window_a_log_and_keeps_its_exit_status(sandbox):
    app = create_project(sandbox, files={".env.local": "WORD=built"})
    command = ("--", "sh", "-c", "until test -e go; do sleep 0.05; done; echo $WORD $DEVKIT_URL --json; exit 7")
    assert run_json(app, "task", "build", *command)["state"] == "running"
    assert run_json(app, "task", "build", *command)["pid"] == run_json(app, "status")["tasks"]["build"]["pid"]
    assert list_windows(sandbox) == ["app/build"]
    assert run_json(app, "task", "build", "--", "true", status=2)["error"]["code"] == "task-running"
    assert run_json(app, "task", "build", "--wait", "--timeout", "0.1", status=1)["error"]["code"] == "task-timeout"
    app.write("go", "")
    assert run_json(app, "task", "build", "--wait", status=1)["exit_status"] == 7
    assert "status 7" in app.run("task", "build", status=1).stdout
    assert (app.root / ".amp/in/build.log").read_text().endswith(f"built http://localhost:{sandbox.port} --json\n")
    assert run_json(app, "task", "build", "--wait", "--", "echo a | tr a b")["last_lines"] == ["b"]
    assert app.run("logs", "--tag", "build").stdout.endswith("[build] b\n")
    assert run_json(app, "task", "e2e", "--wait", "--", "devkit ensure && devkit stop")["last_lines"][-1].startswith(
        "stopped"
    )
    assert run_json(app, "task", "build")["exit_status"] == 0
    for name in ("../x", "server", "web"):
        assert run_json(app, "task", name, "--", "true", status=2)["error"]["code"] == "bad-task"


def test_exec_passes_on_the_environment_and_the_exit_status(sandbox):
    app = create_project(sandbox, files={".env.local": "A='a b'", "sub/file": ""})
    done = app.run("exec", "--", "sh", "-c", 'echo "$A|$WEB_PORT|$PWD|$0"; exit 9', "--json", cwd="sub", status=9)
    assert done.stdout == f"a b|{sandbox.port + 1}|{app.root}/sub|--json\n"
    assert app.json("exec", "--", "no-such-program", status=2)["error"]["code"] == "cannot-run"
    run_json(app, "ensure")  # from here on the daemon works the environment out
    assert app.run("exec", "--", "sh", "-c", 'echo "$A"; cat; exit 9', input="in", status=9).stdout == "a b\nin"
    assert app.json("exec", "--", "no-such-program", status=2)["error"]["code"] == "cannot-run"
    assert f"export WEB_PORT={sandbox.port + 1}\n" in app.run("env").stdout


def test_up_streams_the_log_and_stops_everything_on_a_signal_or_a_crash(sandbox):
    app = create_project(sandbox)
    for status, end in (
        (0, lambda up: up.terminate()),
        (1, lambda up: os.kill(list_live_pids(app)[0], signal.SIGKILL)),
    ):
        with app.spawn("up") as up:
            assert any("[web] ready on" in line for line in iter(up.stdout.readline, ""))
            end(up)
            assert up.wait(60) == status
        wait_until(lambda: not sandbox.processes())


def test_attach_shows_the_window(sandbox):
    app = create_project(sandbox)
    assert app.json("attach", status=1)["error"]["fix"] == "devkit ensure"
    pid = run_json(app, "ensure")["services"]["web"]["pid"]
    assert app.json("attach", status=2)["error"]["code"] == "no-terminal"
    controller, terminal = pty.openpty()
    seen = bytearray()
    with app.spawn(
        "attach", stdin=terminal, stdout=terminal, stderr=subprocess.DEVNULL, env={"TERM": "xterm"}
    ) as client:
        wait_until(
            lambda: (
                select.select([controller], [], [], 0)[0]
                and (seen.extend(os.read(controller, 9999)) or b"ready on" in seen)
            )
        )
        client.terminate()
    os.close(controller)
    os.close(terminal)
    assert is_alive(pid)
