"""A run's environment is on disk only while something needs it."""

import json

import psutil

from devkit.services.run import RunRecord
from tests.support.sandbox import is_alive, wait_until
from tests.support.service_projects import create_project, format_service_table

ENV = {"PLAIN": "plain-value", "API_TOKEN": "secret-value"}


def find_stored_values(sandbox, run_name):
    paths = sandbox.home.glob(f"checkouts/*/runs/{run_name}/*")
    stored = b"".join(path.read_bytes() for path in paths if path.suffix != ".draft")
    return {value for value in ENV.values() if value.encode() in stored}


def test_a_task_leaves_no_environment_however_it_ends(sandbox):
    app = create_project(sandbox)
    app.run("task", "finished", "--", 'test -n "$PLAIN"', env=ENV)
    wait_until(lambda: any(json.loads(path.read_text())["exit"] == 0 for path in sandbox.home.rglob("finished/*.out")))
    assert find_stored_values(sandbox, "finished") == set()

    app.run("task", "stopped", "--", "sleep", "600", env=ENV)
    assert find_stored_values(sandbox, "stopped") == {"secret-value"}  # for other commands to mask
    app.run("stop", "stopped")
    assert find_stored_values(sandbox, "stopped") == set()

    runner = psutil.Process(app.json("task", "killed", "--", "sleep", "600", env=ENV)["pid"]).parent()
    runner.kill()
    wait_until(lambda: not is_alive(runner.pid))
    assert app.json("task", "killed", status=1)["state"] == "failed"
    assert find_stored_values(sandbox, "killed") == set()


def test_a_task_recorded_by_the_first_release_opens_and_loses_its_environment(sandbox):
    app = create_project(sandbox)
    app.run("task", "build", "--wait", "--", "exit 7", status=1)
    [spec_path] = sandbox.home.rglob("build/*.in")
    launch_spec, status = (json.loads(spec_path.with_suffix(suffix).read_text()) for suffix in (".in", ".out"))
    del launch_spec["open_file_limit"], launch_spec["may_detach"], status["pid_namespace"]
    spec_path.write_text(json.dumps(launch_spec | {"env": ENV, "secrets": ["secret-value"]}))
    spec_path.with_suffix(".out").write_text(json.dumps(status))
    wait_until(lambda: not is_alive(status["runner"]))
    spec_path.with_name("secrets").write_text("secret-value")
    assert app.json("task", "build", status=1)["exit_status"] == 7
    assert find_stored_values(sandbox, "build") == set()


def test_a_service_that_crashed_leaves_no_environment(sandbox):
    create_project(sandbox, format_service_table(command="exit 1")).run("ensure", env=ENV, status=1)
    assert find_stored_values(sandbox, "web") == set()


def test_a_run_record_keeps_its_stored_field_names():
    assert RunRecord.__struct_encode_fields__ == (
        "token", "role", "fingerprint", "started", "cursor", "leased", "port", "external", "listens", "probed",
        "database", "stays", "ready", "failed", "scheme", "listeners", "members", "version",
    )  # fmt: skip
