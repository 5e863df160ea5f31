"""Whatever is killed, damaged, moved or copied, the next ensure ends with one server and no orphan."""

import json
import os
import shutil
import signal

import psutil
import pytest

from benchmarks import chaos
from tests.support.sandbox import Checkout, is_alive, wait_until
from tests.support.service_projects import (
    create_project,
    fetch_server_info,
    format_service_table,
    format_signal_ignoring_service,
    list_live_pids,
    list_started_pids,
    list_windows,
    run_foreign_server,
)


def ensure_single_server(app):
    result = app.json("ensure")
    server_info = fetch_server_info(result["url"])
    assert server_info["cwd"] == str(app.root)
    assert list_live_pids(app) == [server_info["pid"]] == [result["services"]["web"]["pid"]]
    return result["services"]["web"]["action"]


def test_eight_concurrent_commands_start_each_service_once(sandbox):
    app = create_project(
        sandbox, 'secrets = ["S"]', format_service_table(needs=["api"]), format_service_table("api", health="/")
    )
    commands = [app.spawn("ensure", "--json") for _ in range(8)]
    results = [json.loads(command.communicate(timeout=120)[0]) for command in commands]
    assert sorted(each["services"]["web"]["action"] for each in results) == ["reused"] * 7 + ["started"]
    assert len(list_started_pids(app)) == 2
    assert len((app.root / ".env.local").read_text().splitlines()) == 1


@pytest.mark.opt_in
def test_twenty_concurrent_checkouts_each_reach_their_own_server(sandbox):
    apps = [create_project(sandbox, name=f"{index}/app", git=index % 2 == 0) for index in range(20)]
    commands = [app.spawn("ensure", "--json") for app in apps]
    results = [json.loads(command.communicate(timeout=200)[0]) for command in commands]
    assert [fetch_server_info(each["url"])["cwd"] for each in results] == [str(app.root) for app in apps]
    assert len({each["named_url"].rpartition(":")[0] for each in results}) == 20
    assert len(set(list_windows(sandbox))) == 40

    def list_states():
        return [each["services"]["web"]["state"] for each in apps[0].json("status", "--all")["checkouts"]]

    wait_until(lambda: list_states() == ["healthy"] * 20, 120)  # status gives each server only 2 s
    assert len(apps[0].json("stop", "--all")["stopped"]) == 40
    wait_until(lambda: not sandbox.processes())


def test_an_ensure_killed_while_it_waits_leaves_a_server_that_the_next_one_adopts(sandbox):
    app = create_project(sandbox, format_service_table(flags="--after go"))
    with app.spawn("ensure") as first:
        wait_until(lambda: list_started_pids(app))
        first.kill()
    app.write("go", "")
    assert ensure_single_server(app) == "started"
    assert len(list_started_pids(app)) == 1


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGSTOP])
def test_services_and_their_log_outlive_the_daemon(sandbox, signal_number):
    app = create_project(sandbox)
    port = app.json("ensure")["services"]["web"]["port"]
    os.kill(daemon_pid := app.json("status")["own"]["devkit"]["pid"], signal_number)
    fetch_server_info(f"http://localhost:{port}/be/nothing")
    assert ensure_single_server(app) == "reused"
    assert not is_alive(daemon_pid)


def test_a_killed_runner_leaves_no_orphan_even_with_every_record_damaged(sandbox, is_macos):
    app = create_project(sandbox, format_signal_ignoring_service(is_macos))
    pid = app.json("ensure")["services"]["web"]["pid"]
    psutil.Process(pid).parent().kill()
    grandchild = int(wait_until(lambda: (app.root / "grandchild").exists() and (app.root / "grandchild").read_text()))
    assert ensure_single_server(app) == "restarted"
    assert not is_alive(grandchild)
    for file in [*sandbox.home.glob("checkouts/*/runs/*/*"), *sandbox.home.glob("checkouts/*/lease.json")]:
        file.write_bytes(b'{"version": 1, "tok\xff')
    (app.root / ".git/devkit.json").write_text("")
    assert ensure_single_server(app) == "restarted"
    shutil.rmtree(sandbox.home)
    assert ensure_single_server(app) == "restarted"
    wait_until(lambda: list_windows(sandbox) == ["app/devkit", "app/web"])


def test_after_a_reboot_an_unrelated_process_with_our_pid_and_port_is_not_signalled(sandbox, tmp_path):
    app = create_project(sandbox)
    port = app.json("ensure")["services"]["web"]["port"]
    sandbox.kill_all()
    with run_foreign_server(tmp_path, port) as other:
        for file in sandbox.home.glob("checkouts/*/runs/web/*.out"):
            file.write_text(json.dumps(json.loads(file.read_text()) | {"runner": other.pid, "child": other.pid}))
        for file in sandbox.home.glob("checkouts/*/runs/web/record.json"):
            record = json.loads(file.read_text())
            record["members"][0][0] = record["listeners"][0]["pid"] = other.pid
            file.write_text(json.dumps(record))
        output = app.run("ensure").stdout
        assert f"port {port} is held by" in output
        assert f"(pid {other.pid}); web moves off it" in output
        assert ensure_single_server(app) == "reused"
        app.run("stop")
        assert psutil.Process(other.pid).status() != psutil.STATUS_STOPPED


def test_a_moved_checkout_keeps_its_ports_and_a_copy_gets_its_own(sandbox):
    app = create_project(sandbox)
    url = app.json("ensure")["url"]
    copy = sandbox.checkout(name="copy", copy=app.root, git=False)
    (copy.root / "starts").unlink()
    moved = Checkout(sandbox, app.root.rename(sandbox.directory / "moved"))
    assert copy.json("gc")["checkouts"] == []
    assert ensure_single_server(copy) == "started"
    assert ensure_single_server(moved) == "restarted"
    assert moved.json("url")["url"] == url != copy.json("url")["url"]


def test_a_new_git_directory_in_the_same_directory_keeps_the_checkout(sandbox):
    app = create_project(sandbox, git=False)
    app.run("ensure")
    for _ in range(2):
        shutil.rmtree(app.root / ".git", ignore_errors=True)
        app.git("init")
        assert ensure_single_server(app) == "reused"
    assert ".amp" not in app.git("status", "--porcelain")


def test_gc_clears_deleted_checkouts_only(sandbox):
    gone, kept = create_project(sandbox, name="gone"), create_project(sandbox, name="kept")
    first, _ = gone.json("ensure"), kept.json("ensure")
    shutil.rmtree(gone.root)
    assert kept.json("status", "--all")["gone"] == [str(gone.root)]
    assert kept.json("gc")["checkouts"] == [str(gone.root)]
    assert not is_alive(first["services"]["web"]["pid"])
    assert not gone.root.exists()
    assert ensure_single_server(kept) == "reused"
    assert create_project(sandbox, name="next").json("ensure")["url"] == first["url"]


def test_a_short_chaos_run(sandbox):
    assert chaos.run(sandbox, faults=len(chaos.FAULTS), checkouts=2, seed=1).problems == []
