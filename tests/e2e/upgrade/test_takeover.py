"""The first release, taken from git history, sets a checkout up and leaves it running. This version takes it over."""

import json
import subprocess
import sys

import psycopg
import pytest

import devkit
from tests.support.sandbox import REPO, is_alive
from tests.support.scripted_model import ScriptedModel
from tests.support.service_projects import fetch_text

RELEASE = "07ab052"
USER = "admin@example.test"
AGENT = {"label": "Reviewer", "description": "Reviews a diff", "tools": ["Read"], "instructions": "Report faults."}


@pytest.fixture(scope="module")
def release_directory(tmp_path_factory):
    command = ["git", "archive", RELEASE, "devkit", "skills", "templates"]
    archive = subprocess.run(command, cwd=REPO, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this copy of the repository has no commit {RELEASE}: run `git fetch --unshallow`")
    output_directory = tmp_path_factory.mktemp("release")
    subprocess.run(["tar", "-x", "-C", output_directory], input=archive.stdout, check=True)
    return output_directory


def run_release(release_directory, app, *args, env=None, input=""):
    environment = app.environment({"PYTHONPATH": str(release_directory), **(env or {})})
    command = [sys.executable, "-P", "-m", "devkit", "--json", *args]
    done = subprocess.run(command, cwd=app.root, env=environment, input=input, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def query_database(app, statement):
    with psycopg.connect(devkit.exec_env(cwd=app.root)["DATABASE_URL"], autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.description and cursor.fetchall()


def list_release_processes(sandbox, release_directory):
    return [process for process in sandbox.processes() if str(release_directory) in " ".join(process.cmdline()[:4])]


def test_a_running_checkout_keeps_its_ports_data_agents_and_threads(sandbox, release_directory):
    app = sandbox.checkout(copy=REPO / "examples/django")
    app.write("devkit.toml", (app.root / "devkit.toml").read_text() + '\n[services.db]\nkind = "postgres"\n')
    with ScriptedModel() as model:

        def run(*args, **options):
            return run_release(release_directory, app, *args, env=model.env, **options)

        before = run("ensure")
        query_database(app, "create table kept as select 'stored by the release' as note")
        run("agents", "put", "reviewer", "--file", "-", input=json.dumps(AGENT))
        agent = run("agents", "get", "reviewer")["agent"]
        thread_id = run("agents", "run", "reviewer", "first message")["thread_id"]
        run("task", "build", "--wait", "--", "echo", "built")
        run("browser", "open", "/orders", "--as", USER)
        secrets = (app.root / ".env.local").read_bytes()
        assert list_release_processes(sandbox, release_directory)

        after = app.json("ensure")
        assert after["url"] == before["url"]
        assert {name: each["port"] for name, each in after["services"].items()} == {
            name: each["port"] for name, each in before["services"].items()
        }
        assert {each["action"] for each in app.json("ensure")["services"].values()} == {"reused"}
        assert (app.root / ".env.local").read_bytes() == secrets
        assert query_database(app, "select note from kept") == [("stored by the release",)]
        assert "built" in app.run("task", "build").stdout
        assert USER in app.run("browser", "snapshot").stdout
        assert app.json("agents", "get", "reviewer")["agent"] == agent
        assert "echo: second" in app.run("threads", "send", thread_id, "second", "--wait", env=model.env).stdout
        assert model.list_requests("second")[-1].users == ["first message", "second"]

    assert list_release_processes(sandbox, release_directory) == []
    running = sandbox.processes()
    app.run("stop")
    assert [process for process in running if is_alive(process.pid) and not process.name().startswith("tmux")] == []


def test_the_config_and_setup_script_that_the_release_generated_still_work(sandbox, release_directory):
    server = "require('http').createServer((_, response) => response.end('served')).listen(process.env.PORT)"
    app = sandbox.checkout({"package.json": '{"scripts": {"dev": "node server.js"}}', "server.js": server})
    run_release(release_directory, app, "init")
    generated = {name: (app.root / name).read_bytes() for name in ("devkit.toml", ".agents/setup", ".agents/resume")}
    app.run("setup")
    assert fetch_text(app.json("ensure")["url"]) == "served"
    assert {name: (app.root / name).read_bytes() for name in generated} == generated
