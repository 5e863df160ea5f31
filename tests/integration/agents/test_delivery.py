"""An accepted message is never lost, duplicated or reordered."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from devkit.agents.engine.turn_writer import StaleTokenError, start_turn
from devkit.agents.threads.client import ThreadClient
from devkit.agents.threads.database import threads
from devkit.agents.threads.records import Entry
from devkit.core.errors import DevkitError
from tests.support.sandbox import wait_until


def test_messages_that_come_as_turns_end_all_arrive_once_and_in_order(harness):
    thread = harness.create_thread(tools=[])

    def send_messages(sender):
        client = ThreadClient(harness.client.checkout)
        for number in range(40):
            client.send_message(thread, f"{sender} {number}")
            if number % 4 == 0:  # so that the next one races the end of a turn
                wait_until(lambda: any(f"{sender} {number}" in each.users for each in harness.model.requests[::-1]))  # noqa: B023
        client.database.close()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(send_messages, "abc"))
    stored = harness.list_texts(thread, "user")
    assert harness.wait_for_answer(thread) == f"echo: {stored[-1]}"
    assert harness.model.list_requests(stored[-1])[-1].users == stored
    for sender in "abc":
        assert [text for text in stored if text[0] == sender] == [f"{sender} {number}" for number in range(40)]


def test_a_turn_that_keeps_killing_its_worker_ends_and_the_thread_goes_on(harness):
    thread = harness.create_thread()
    with harness.client.database.begin_write() as connection:
        connection.execute(threads.update().where(threads.c.id == thread).values(attempts=5))
    with pytest.raises(DevkitError, match="worker died 5 times"):
        harness.send_and_wait(thread, "deadly")
    assert harness.send_and_wait(thread, "gentler") == "echo: gentler"
    assert harness.model.list_requests("gentler")[0].users == ["deadly", "gentler"]


@pytest.mark.parametrize(("url", "code"), [("mysql://x", "bad-database-url"), (None, "threads-unreachable")])
def test_a_wrong_database_url_is_a_clear_error_without_its_password(shared_sandbox, url, code):
    url = url or f"postgresql://me:hunter2secret@127.0.0.1:{shared_sandbox.port + 291}/x"
    done = shared_sandbox.checkout(name="wrong").run(
        "threads", "list", env={"DEVKIT_AGENTS_DATABASE_URL": url}, status=None
    )
    assert code in done.stderr
    assert "hunter2secret" not in done.stderr


def test_a_superseded_or_cancelled_execution_cannot_write(harness):
    thread, gate = harness.create_thread(tools=[]), threading.Event()
    harness.client.send_message(thread, task := harness.add_script(lambda request: gate.wait(60) and "late"))
    wait_until(lambda: harness.model.list_requests(task))
    superseded, current = (start_turn(harness.store, thread, 0) for _ in range(2))
    with pytest.raises(StaleTokenError):
        superseded.write_entries([Entry("note", "superseded")])
    current.write_entries([Entry("note", "current")])
    harness.client.cancel_thread(thread)
    with pytest.raises(StaleTokenError):
        current.write_entries([Entry("note", "cancelled")])
    assert start_turn(harness.store, thread, 0) is None
    gate.set()
    assert harness.send_and_wait(thread, "next") == "echo: next"
    kinds = [entry.kind for entry in harness.store.list_entries(thread)]
    assert kinds == ["user", "note", "cancelled", "user", "assistant"]
    workflows = harness.store.turn_queue.dbos.list_workflows(workflow_ids=[f"{thread}:0"])
    assert [workflow.status for workflow in workflows] == ["CANCELLED"]
    assert "WorkflowCancelled" not in harness.app.log()
