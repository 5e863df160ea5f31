"""Threads survive an upgrade and the death of a worker. These tests stop workers, so they start their own.

Each database starts from a dump in `released/`. Version 1 wrote it, and its worker was killed during two turns.
"""

import asyncio
import os
import shutil
import sqlite3
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from devkit.agents import catalog
from devkit.agents.engine.turn_writer import get_worker_name
from devkit.agents.threads import database, store
from devkit.agents.threads.client import ThreadClient
from devkit.agents.threads.records import ThreadSpec
from devkit.core.errors import DevkitError
from devkit.project import Checkout
from tests.support.agent_harness import AgentHarness
from tests.support.sandbox import is_alive, wait_until
from tests.support.scripted_model import call_tool

DUMPS = Path(__file__).with_name("released")
SQLITE_CHECKOUT_ID, POSTGRES_CHECKOUT_ID = "c" * 32, "d" * 32
DUMP_AGENTS = ("idle", "shell", "thinking", "queued")


def restore_checkout_id(app, checkout_id):
    """Give `app` the `checkout_id` of a dump, and return the directory of its threads."""
    with app.acting():
        directory = Checkout.discover().state_directory / "agents"
    directory.mkdir(mode=0o700, parents=True)
    (directory / "place").write_text(checkout_id)
    return directory


def list_env_files(harness):
    return sorted(path.name for path in harness.client.database.directory.glob("env/*"))


@pytest.fixture(scope="module")
def sqlite_harness(shared_sandbox, model):
    app = shared_sandbox.checkout({"Procfile": "idle: sleep 600\nother: sleep 600\n"}, name="sqlite")
    with closing(sqlite3.connect(restore_checkout_id(app, SQLITE_CHECKOUT_ID) / "threads.sqlite")) as connection:
        connection.executescript((DUMPS / "sqlite.sql").read_text())
    harness = AgentHarness(app, model)
    yield harness
    harness.client.database.close()


@pytest.fixture(scope="module")
def postgres_url(shared_sandbox):
    pg_ctl = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
    with tempfile.TemporaryDirectory() as directory:
        user = {"user": "nobody", "cwd": directory} if os.getuid() == 0 else {}  # PostgreSQL refuses to run as root
        if user:
            shutil.chown(directory, "nobody")

        def run_pg_ctl(*args):
            command = [pg_ctl, "-D", f"{directory}/data", "-s", *args]
            subprocess.run(command, check=True, timeout=120, env=shared_sandbox.env, **user)

        port = shared_sandbox.port + 290
        run_pg_ctl("init", "-o", "--no-sync -A trust -U agents -E UTF8 --locale=C")
        run_pg_ctl("start", "-l", f"{directory}/log", "-o", f"-p {port} -h 127.0.0.1 -k {directory} -F")
        try:
            with psycopg.connect(url := f"postgresql://agents@127.0.0.1:{port}/postgres") as connection:
                connection.execute((DUMPS / "postgresql.sql").read_text())
            yield url
        finally:
            run_pg_ctl("stop", "-m", "immediate")


@pytest.fixture(scope="module")
def postgres_harnesses(shared_sandbox, model, postgres_url):
    """Two checkouts on one database. The first is the checkout of the dump."""
    apps = [shared_sandbox.checkout(name=name) for name in ("here", "there")]
    restore_checkout_id(apps[0], POSTGRES_CHECKOUT_ID)
    harnesses = [AgentHarness(app, model, {"DEVKIT_AGENTS_DATABASE_URL": postgres_url}) for app in apps]
    yield harnesses
    for harness in harnesses:
        harness.run_cli("stop")
        harness.client.database.close()


def start_workers(harnesses):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda harness: harness.client.warm_up(), harnesses))


@pytest.mark.parametrize("backend", ["sqlite", "postgresql"])
def test_the_threads_of_version_1_are_read_whole_and_continue(request, model, backend):
    if backend == "sqlite":
        harnesses = [request.getfixturevalue("sqlite_harness")]
    else:
        harnesses = request.getfixturevalue("postgres_harnesses")
    harness = harnesses[0]
    ids = {row.key: row.id for row in harness.store.list_threads() if row.key in DUMP_AGENTS}
    stored = {key: harness.store.list_entries(thread) for key, thread in ids.items()}
    assert {key: len(entries) for key, entries in stored.items()} == {"idle": 4, "shell": 4, "thinking": 2, "queued": 1}

    model.add_script("run both", "not reached", "resumed")
    start_workers(harnesses)
    assert harness.wait_for_answer(ids["queued"]) == "echo: sent after the kill"
    assert harness.wait_for_answer(ids["thinking"]) == "echo: sent during the turn"
    assert model.list_requests("sent during the turn")[-1].users == ["think", "sent during the turn"]
    assert harness.wait_for_answer(ids["shell"]) == "resumed"
    finished, interrupted = model.list_requests("run both")[-1].results
    assert "finished" in finished and "cut off" in interrupted
    assert not (harness.app.root / "quick").exists() and not (harness.app.root / "slow").exists()
    assert harness.send_and_wait(ids["idle"], "after the upgrade") == "echo: after the upgrade"
    last_request = model.list_requests("after the upgrade")[-1]
    assert last_request.users == ["count", "after the upgrade"] and "42" in last_request.results[0]
    for key, entries in stored.items():
        assert harness.store.list_entries(ids[key])[: len(entries)] == entries

    dbos = harness.store.turn_queue.dbos
    assert {workflow.name for workflow in dbos.list_workflows()} == {"run_turn"}
    with harness.client.database.begin_read() as connection:
        assert connection.scalars(database.formats.select()).all() == [database.SCHEMA_VERSION]


def test_an_orderly_stop_keeps_a_running_turn_and_only_the_environment_that_it_needs(sqlite_harness, model):
    harness, gate = sqlite_harness, threading.Event()
    finished_sender = AgentHarness(harness.app, model, {"OTHER_TOKEN": "needed-no-longer"})
    finished_sender.run_script("done")
    thread = harness.create_thread()
    harness.client.send_message(thread, task := harness.add_script(lambda request: gate.wait(60) and "resumed"))
    wait_until(lambda: model.list_requests(task))
    worker = harness.find_worker_process()
    worker.terminate()
    wait_until(lambda: not is_alive(worker.pid))
    row = harness.store.get_row(thread)
    assert (row.state, row.attempts) == ("queued", 0)
    assert list_env_files(harness) == [row.env, "latest"]
    gate.set()
    assert harness.wait_for_answer(thread) == "resumed"


def test_kill_9_loses_nothing_and_an_interrupted_command_is_not_run_again(sqlite_harness, model):
    harness = sqlite_harness
    shell, thinking, gate = harness.create_thread(), harness.create_thread(), threading.Event()
    commands = ["echo finished | tee -a quick", "echo $$ >> slow; exec sleep 600"]
    harness.client.send_message(
        shell, task := harness.add_script([call_tool("shell_command", command=command) for command in commands])
    )
    harness.client.send_message(thinking, first := harness.add_script(lambda request: gate.wait(60) and "never heard"))
    wait_until(
        lambda: (
            model.list_requests(first)
            and harness.list_texts(shell, "tool_result")
            and (harness.app.root / "slow").exists()
        )
    )
    harness.client.send_message(thinking, "second, before the kill")
    harness.find_worker_process().kill()
    wait_until(lambda: not harness.client.notify_worker())
    assert "worker is not running" in harness.run_cli("threads", "list").stderr
    # Only stored, so that `ensure` is what restarts the worker.
    harness.store.append_message(thinking, "third, after the kill", None)
    harness.run_cli("ensure")
    wait_until(lambda: harness.list_texts(thinking, "assistant"), 90)
    assert harness.wait_for_answer(thinking) == "echo: third, after the kill"
    gate.set()
    messages = [first, "second, before the kill", "third, after the kill"]
    assert model.list_requests(messages[2])[-1].users == harness.list_texts(thinking, "user") == messages
    harness.wait_for_answer(shell)
    finished, interrupted = model.list_requests(task)[-1].results
    assert ("finished" in finished, "cut off" in interrupted, model.list_requests(task)[-1].users) == (
        True,
        True,
        [task],
    )
    assert (harness.app.root / "quick").read_text() == "finished\n"
    (pid,) = (harness.app.root / "slow").read_text().split()
    assert not is_alive(int(pid))

    harness.find_worker_process().suspend()
    background = call_tool("shell_command", command="echo $$ > left; exec sleep 600", background=True)
    assert AgentHarness(harness.app, model).send_and_wait(shell, harness.add_script(background, "thawed")) == "thawed"
    left = wait_until(lambda: (harness.app.root / "left").exists() and (harness.app.root / "left").read_text())
    harness.run_cli("stop")
    assert not harness.client.notify_worker()
    assert not is_alive(int(left))
    assert list_env_files(harness) == []


def test_two_workers_on_one_postgresql_share_threads_but_not_checkouts(postgres_harnesses, model):
    here, there = postgres_harnesses
    start_workers(postgres_harnesses)
    portable, workers = here.create_thread(serverOnly=True), set()
    sent = []
    while len(workers) < 2:
        assert len(sent) < 200
        sent.append(f"message {len(sent)} \x00 ü")
        assert (here, there)[len(sent) % 2].send_and_wait(portable, sent[-1]) == f"echo: {sent[-1]}"
        workers.add(here.store.get_thread(portable).worker)
    assert model.list_requests(sent[-1])[-1].users == sent
    assert portable in [row.id for row in there.store.list_threads(query="MESSAGE ü")]

    pinned = here.create_thread()
    for _ in range(4):
        assert str(here.app.root) in there.send_and_wait(
            pinned, here.add_script(call_tool("shell_command", command="pwd"))
        )

    # The worker that holds a turn dies and stays dead. The other takes over that thread, and not the pinned one.
    gate, held = threading.Event(), []
    task = here.add_script(lambda request: "taken over" if held else [held.append(1), gate.wait(90), "late"][2])
    here.client.send_message(portable, task)
    wait_until(lambda: held)
    holder = here.store.get_thread(portable).worker
    dead, living = (here, there) if holder == get_worker_name(here.client.database) else (there, here)
    stuck = dead.create_thread()
    dead.find_worker_process().kill()
    living.client.send_message(stuck, "only at home")
    assert living.wait_for_answer(portable) == "taken over"
    gate.set()
    assert living.list_texts(portable, "user") == [*sent, task]
    with pytest.raises(DevkitError, match="thread-timeout"):
        asyncio.run(living.client.wait_for_answer(stuck, timeout=0.05))
    assert living.store.get_thread(stuck).state == "queued"


def test_a_process_that_stalls_in_a_write_loses_its_row_lock(shared_sandbox, postgres_url, monkeypatch):
    with shared_sandbox.checkout(name="stalled").acting({"DEVKIT_AGENTS_DATABASE_URL": postgres_url}):
        other = ThreadClient(Checkout.discover())
        thread = other.store.create_thread(ThreadSpec(catalog.GENERAL_AGENT, "openai/scripted"), None, None)
        stalled = ThreadClient(Checkout.discover())
    stalled.database.close()  # the next connection has the short limit
    monkeypatch.setattr(database, "IDLE_TRANSACTION_TIMEOUT", "1s")
    with pytest.raises(DevkitError, match="threads-unreachable"), stalled.database.begin_write() as connection:
        store.lock_thread(connection, thread)
        monkeypatch.undo()
        assert other.cancel_thread(thread) == []
    other.database.close()
