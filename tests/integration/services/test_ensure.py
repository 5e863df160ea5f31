"""The table in docs/ensure.md, row by row, on real processes."""

import json
import os
import signal
import stat

import pytest

import devkit
from tests.support.in_process_cli import run_json
from tests.support.sandbox import is_alive, wait_until
from tests.support.service_projects import (
    SERVER,
    create_project,
    fetch_server_info,
    fetch_text,
    format_service_table,
    format_signal_ignoring_service,
    list_live_pids,
    list_started_pids,
    list_windows,
)

DETACH = "import subprocess, sys; subprocess.Popen(sys.argv[1:], start_new_session=True)"


def ensure_web(app, *args, **options):
    return run_json(app, "ensure", *args, **options)["services"]["web"]


def test_starts_then_reuses_and_says_where(sandbox, is_macos):
    app = create_project(
        sandbox,
        'secrets = ["SESSION_SECRET"]',
        format_service_table(),
        files={"src/deep/file": "", ".gitignore": "starts"},
    )
    app.git("add", ".")
    app.git("commit", "-m", "app")
    first, base = run_json(app, "ensure"), sandbox.port
    pid, url = list_started_pids(app)[0], f"http://localhost:{base}"
    assert (first["ok"], first["url"], first["log"]) == (True, url, ".amp/in/server.log")
    assert first["services"]["web"] | {"reason": ""} == {
        "action": "started", "reason": "", "pid": pid, "port": base + 1, "url": url,
    }  # fmt: skip
    assert ensure_web(app, cwd="src/deep") == {
        "action": "reused",
        "reason": "healthy",
        "pid": pid,
        "port": base + 1,
        "url": url,
    }
    assert fetch_server_info(url)["pid"] == pid
    if not is_macos:  # the stand-in is not loaded in this process
        assert devkit.ensure(cwd=app.root).services["web"].pid == pid
    assert json.loads((app.root / ".amp/dev-ports.json").read_text()) == {
        "version": 1, "base": base, "url": url, "services": {"web": {"port": base + 1, "url": url, "ports": {}}},
    }  # fmt: skip
    assert list_windows(sandbox) == ["app/devkit", "app/web"]
    assert app.run("url").stdout == url + "\n"
    assert app.git("status", "--porcelain") == ""
    secret = fetch_server_info(url)["env"]["SESSION_SECRET"]
    assert len(secret) >= 32
    assert (app.root / ".env.local").read_text() == f"SESSION_SECRET={secret}\n"
    assert stat.S_IMODE((app.root / ".env.local").stat().st_mode) == 0o600

    wait_until(lambda: get_web_state(app) == "healthy")
    assert run_json(app, "restart")["services"]["web"]["action"] == "restarted"
    assert sorted(run_json(app, "stop")["stopped"]) == ["devkit", "web"]
    assert get_web_state(app) == "stopped"
    wait_until(lambda: not sandbox.processes())


def get_web_state(app):
    return run_json(app, "status")["services"]["web"]["state"]


def test_restarts_for_each_kind_of_change_and_names_keys_only(sandbox):
    app = create_project(
        sandbox, format_service_table(watch=["*.lock"]), files={".env.local": "OLD=1\n", "a.lock": "1"}
    )
    url = run_json(app, "ensure")["url"]
    changes = [
        (".env.local", "OLD=1\nNEW=hidden-value\n", "env changed: NEW"),
        (".env.local", "NEW=hidden-value\n", "env changed: OLD"),
        (".env", "FRAMEWORK=1\n", "env changed: FRAMEWORK"),
        ("a.lock", "2", "watched file changed: a.lock"),
        ("b.lock", "", "watched file changed: b.lock"),
        ("devkit.toml", format_service_table(flags="--host 0.0.0.0", watch=["*.lock"]), "command changed"),
        (
            "devkit.toml",
            'secrets = ["S"]\n' + format_service_table(flags="--host 0.0.0.0", watch=["*.lock"]),
            "env changed: S",
        ),
    ]
    for file, content, reason in changes:
        app.write(file, content)
        outcome = ensure_web(app)
        assert (outcome["action"], outcome["reason"]) == ("restarted", reason)
    env = fetch_server_info(url)["env"]
    assert "OLD" not in env
    assert "FRAMEWORK" not in env  # left for the framework, so that its own order of files holds
    assert "hidden-value" not in app.log()

    app.write("a.lock", "2")
    app.write(".env", "# a comment\nFRAMEWORK=1\n")
    assert ensure_web(app, env={"UNRELATED": "1"})["action"] == "reused"
    assert len(list_live_pids(app)) == 1


def test_replaces_a_server_that_is_dead_frozen_silent_or_dripping(sandbox):
    app = create_project(sandbox, format_service_table(command=f"{SERVER}; true", wedge_timeout=1, busy_timeout=4))
    url = run_json(app, "ensure")["url"]
    faults = [
        (lambda pid: os.kill(pid, signal.SIGKILL), "exited"),
        (lambda pid: os.kill(pid, signal.SIGSTOP), "stopped by a signal"),
        (lambda pid: fetch_text(f"{url}/be/silent"), "silent and idle"),
        (lambda pid: fetch_text(f"{url}/be/drip"), "silent and idle"),
        (lambda pid: fetch_text(f"{url}/be/spin"), "silent though busy"),
    ]
    for fault, reason in faults:
        fault(old := fetch_server_info(url)["pid"])
        outcome = ensure_web(app)
        assert outcome["action"] == "restarted"
        assert reason in outcome["reason"]
        assert list_live_pids(app) == [outcome["pid"]] != [old]


def test_waits_for_a_server_that_is_compiling_and_spares_one_with_a_slow_page(sandbox):
    app = create_project(sandbox, format_service_table(wedge_timeout=2))
    url = run_json(app, "ensure")["url"]
    fetch_text(f"{url}/be/compile")
    assert ensure_web(app)["action"] == "reused"
    fetch_text(f"{url}/be/slow-root")
    assert ensure_web(app)["reason"] == "answers, but / is slow"
    assert len(list_started_pids(app)) == 1


def test_a_503_from_a_server_that_is_rebuilding_is_waited_out(sandbox):
    app = create_project(sandbox)
    fetch_text(run_json(app, "ensure")["url"] + "/be/rebuild")
    assert (ensure_web(app)["action"], len(list_started_pids(app))) == ("reused", 1)


def test_a_crash_under_a_reloader_is_named_and_the_reloader_stays_for_the_fix(sandbox):
    crash = "echo 'SyntaxError: oops'; echo 'Node.js v20.1.0'; read -r < edited"
    app = create_project(
        sandbox,
        format_service_table(command=f"while true; do test -e broken || {SERVER}; {crash}; done", wedge_timeout=600),
    )
    os.mkfifo(app.root / "edited")
    pid = ensure_web(app)["pid"]
    app.write("broken", "")
    os.kill(pid, signal.SIGKILL)
    assert "crashed under its reloader while starting\n  SyntaxError: oops" in app.run("ensure", status=1).stderr
    (app.root / "broken").unlink()
    app.write("edited", "\n")
    wait_until(lambda: app.log().count("ready on") == 2)
    assert ensure_web(app)["action"] == "reused"


def test_a_failing_health_check_restarts_once(sandbox):
    app = create_project(sandbox, format_service_table(health="/healthz", wedge_timeout=1))
    fetch_text(run_json(app, "ensure")["url"] + "/be/sick")
    assert ensure_web(app)["reason"] == "its health check fails: GET /healthz gives 500"
    app.write("mode", "sick")
    assert run_json(app, "ensure", status=1)["error"]["code"] == "service-unhealthy"
    assert len(list_started_pids(app)) == 3
    wait_until(lambda: get_web_state(app) == "failing")


def test_a_5xx_with_no_health_set_is_left_running_with_its_traceback(sandbox):
    app = create_project(sandbox, files={"mode": "error"})
    for _ in range(2):
        error = run_json(app, "ensure", status=1)["error"]
        assert error["code"] == "service-error"
        assert "ZeroDivisionError: oops" in error["message"]
    app.write("mode", "")
    assert ensure_web(app)["action"] == "reused"
    assert len(list_started_pids(app)) == 1


def test_no_restart_reports_and_leaves_it(sandbox):
    app = create_project(sandbox)
    pid = ensure_web(app)["pid"]
    app.write(".env.local", "A=1")
    assert run_json(app, "ensure", "--no-restart", status=1)["error"]["fix"] == "devkit restart web"
    assert list_live_pids(app) == [pid]
    assert get_web_state(app) == "stale"


@pytest.mark.parametrize(
    ("command", "message", "fix"),
    [
        ("printf 'first words'; exit 7", "status 7 while starting\n  first words", "devkit logs"),
        ("no-such-program", "no-such-program: command not found", "install"),
        ("kill -SEGV $$", "killed by SIGSEGV", "devkit logs"),
        ("echo 'app crashed - waiting for file changes'; sleep 600", "crashed under its reloader", "devkit logs"),
    ],
)
def test_a_crash_at_start_gives_its_status_and_last_lines(sandbox, command, message, fix):
    app = create_project(sandbox, format_service_table(command=command, wedge_timeout=0.5))
    done = app.run("ensure", status=1)
    assert message in done.stderr
    assert fix in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
    app.write("devkit.toml", format_service_table())
    assert ensure_web(app)["action"] == ("restarted" if "reloader" in message else "started")


def test_a_server_that_never_listens_times_out(sandbox):
    error = create_project(sandbox, format_service_table(command="sleep 600", start_timeout=1)).json(
        "ensure", status=1
    )["error"]
    assert error["code"] == "service-timeout"
    assert f"did not listen on port {sandbox.port + 1}" in error["message"]


def test_follows_a_server_to_the_port_it_announces_and_not_to_its_debugger(sandbox):
    app = create_project(sandbox, format_service_table(flags="--port 0 --debugger"))
    result = run_json(app, "ensure")
    port = result["services"]["web"]["port"]
    assert fetch_server_info(f"http://localhost:{port}")["pid"] == fetch_server_info(result["url"])["pid"]
    assert f"web did not take $PORT ({sandbox.port + 1}); following it to {port}" in result["notes"]
    assert ensure_web(app) | {"reason": "was not running", "action": "started"} == result["services"]["web"]
    assert json.loads((app.root / ".amp/dev-ports.json").read_text())["services"]["web"]["port"] == port


@pytest.mark.parametrize("command", [f"python -c '{DETACH}' {SERVER}", f"{SERVER} &"], ids=["setsid", "ampersand"])
def test_a_server_that_puts_itself_in_the_background_is_still_ours(sandbox, command):
    app = create_project(sandbox, format_service_table(command=command))
    first = ensure_web(app)
    assert (ensure_web(app)["action"], list_live_pids(app)) == ("reused", [first["pid"]])
    os.kill(first["pid"], signal.SIGKILL)
    assert ensure_web(app)["action"] == "restarted"
    run_json(app, "stop")
    assert list_live_pids(app) == []


def test_a_server_that_takes_its_own_port_late_is_served_from_there(sandbox):
    late = f"{SERVER} --port 0 & until test -e go; do sleep 0.1; done; {SERVER}"
    app = create_project(sandbox, format_service_table(command=late))
    url = run_json(app, "ensure")["url"]
    app.write("go", "")
    wait_until(lambda: len(list_started_pids(app)) == 2 and fetch_server_info(url)["pid"] == list_started_pids(app)[1])
    assert ensure_web(app)["port"] == sandbox.port + 1


@pytest.mark.parametrize("first", ["api", "pages"])
def test_of_an_api_on_our_port_and_a_front_end_in_one_command_the_proxy_shows_the_front_end(sandbox, first):
    api, pages = f"{SERVER} --says API", f"PAGES=1 {SERVER} --port 0 --says Local:"
    busy_until = "until read -rd '' log < .amp/in/server.log; [[ $log == *{}* ]]; do :; done".format
    late = f"{api} & ({busy_until('API')}; {pages}) & {busy_until('Local')}; wait"
    command = late if first == "api" else f"{pages} & {api} --after go"
    app = create_project(sandbox, format_service_table(command=command, wedge_timeout=60))
    url = run_json(app, "ensure")["url"]
    app.write("go", "")
    wait_until(lambda: "API http" in app.log())
    assert "PAGES" in fetch_server_info(url)["env"]
    assert ensure_web(app)["pid"] == fetch_server_info(url)["pid"]


@pytest.mark.parametrize(("root", "beside"), [("page", "data"), ("data", "missing")], ids=["storybook", "assets"])
def test_an_app_on_our_port_keeps_the_proxy_from_a_helper_in_its_command(sandbox, root, beside):
    helper = f"HELPER=1 {SERVER} --port 0 --says Local: --root {beside}"
    after = "until grep -q '{}' .amp/in/server.log; do sleep 0.02; done".format
    command = f"{SERVER} --root {root} --says App --answers-after go & {after('App http')}; {helper} & {after('Local')}"
    app = create_project(sandbox, format_service_table(command=f"{command}; touch go; wait", wedge_timeout=60))
    result = run_json(app, "ensure")
    assert result["services"]["web"]["port"] == sandbox.port + 1
    assert "HELPER" not in fetch_text(result["url"])


def test_a_script_can_reload_on_a_hangup(sandbox):
    script = "trap 'echo reloaded' HUP; echo trapped; while true; do sleep 0.05; done"
    app = create_project(sandbox, format_service_table("job", command=script, health={"log": "trapped"}))
    os.kill(run_json(app, "ensure")["services"]["job"]["pid"], signal.SIGHUP)
    wait_until(lambda: "[job] reloaded" in app.log())


def test_ipv6_only_and_a_dead_proxy_are_healthy(sandbox):
    app = create_project(sandbox, format_service_table(flags="--host ::1"))
    env = dict.fromkeys(("HTTP_PROXY", "http_proxy", "ALL_PROXY"), f"http://127.0.0.1:{sandbox.port + 99}")
    assert fetch_server_info(run_json(app, "ensure", env=env)["url"])["pid"] == ensure_web(app, env=env)["pid"]


@pytest.mark.parametrize("ending", ["stop", "restart", "window"])
def test_nothing_is_left_of_a_server_that_ignores_signals_and_detaches_a_grandchild(sandbox, is_macos, ending):
    app = create_project(sandbox, format_signal_ignoring_service(is_macos))
    pid = ensure_web(app)["pid"]
    grandchild = int(wait_until(lambda: (app.root / "grandchild").exists() and (app.root / "grandchild").read_text()))
    if ending == "window":
        sandbox.tmux("kill-window", "-t", "=dev:=app/web")
        assert ensure_web(app)["reason"] == "lost its tmux window"
    else:
        run_json(app, ending)
    assert not is_alive(pid)
    assert not is_alive(grandchild)


def test_a_directory_that_is_no_project_is_refused_and_left_empty(sandbox):
    app = sandbox.checkout(git=False)
    for command in ("ensure", "status", "stop", "logs", "url"):
        assert run_json(app, command, status=2)["error"]["code"] == "no-project"
    assert not list(app.root.iterdir())


def test_a_command_that_calls_ensure_is_told_so(sandbox):
    error = create_project(sandbox, format_service_table(command="devkit ensure")).json("ensure", status=1)["error"]
    assert "error[calls-itself]" in error["message"]
