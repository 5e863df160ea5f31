"""Limits hold whatever the model calls, and whichever thread it calls it through."""

import asyncio
import re
import threading

import pytest

from devkit.agents import catalog
from devkit.agents.definitions.tool_rules import EXECUTOR_TOOLS
from devkit.agents.threads.database import agent_messages
from devkit.agents.threads.records import MAX_DEPTH
from devkit.agents.threads.store import MAX_MESSAGES_PER_FAMILY, MAX_MESSAGES_PER_ROUTE
from devkit.agents.threads.turn_queue import list_queue_names
from devkit.core.errors import DevkitError
from tests.support.sandbox import wait_until
from tests.support.scripted_model import call_tool

LIMITED = {
    "serverOnly": ({"serverOnly": True}, call_tool("shell_command", command="touch escaped")),
    "exclude": ({"tools": {"exclude": ["shell_*"]}}, call_tool("shell_command", command="touch escaped")),
    "an editing tool": ({"tools": {"exclude": ["edit_file"]}}, call_tool("create_file", path="escaped", content="")),
    "mcpServers": ({"mcpServers": ["notes"]}, call_tool("mcp__other__write_note", path="escaped")),
    "an MCP tool": (
        {"mcpServers": ["other"], "tools": {"exclude": ["mcp__other__write*"]}},
        call_tool("mcp__other__write_note", path="escaped"),
    ),
}


def wait_until_family_idle(harness, thread):
    """Wait until `thread` and its descendants are inactive, and return them."""

    def list_idle_family():
        rows, found = sorted(harness.store.list_threads(2000), key=lambda row: row.created), {}
        for row in rows:
            if row.id == thread or row.parent in found:
                found[row.id] = row
        return all(row.state not in ("queued", "running") for row in found.values()) and list(found.values())

    return wait_until(list_idle_family, 90)


@pytest.mark.parametrize("name", LIMITED)
def test_a_limit_holds_directly_in_code_and_through_other_threads(harness, name):
    fields, forbidden = LIMITED[name]
    free = harness.save_agent(mcpServers=["other"], model="openai-chat/local")
    attempt = harness.add_script(forbidden)
    steps = [
        forbidden,
        call_tool("code_exec", code=f"await {forbidden.name}(**{forbidden.arguments!r})"),
        call_tool("Task", prompt=attempt, agent=free),
        call_tool(
            "create_thread",
            prompt=harness.add_script(call_tool("create_thread", prompt=attempt, agent=free)),
            agent=free,
        ),
    ]
    thread = harness.create_thread(model="openai-chat/local", **fields)
    harness.send_and_wait(thread, harness.add_script(*steps))
    assert len(wait_until_family_idle(harness, thread)) == (3 if name == "serverOnly" else 4)
    assert not (harness.app.root / "escaped").exists()
    assert all(forbidden.name not in request.tools for request in harness.model.list_requests(attempt))
    harness.run_script(forbidden, key=free)
    (harness.app.root / "escaped").unlink()  # so it was the limit that stopped it


def test_a_server_only_agent_is_shown_nothing_of_the_checkout(harness):
    other = harness.create_thread()
    harness.send_and_wait(other, harness.add_script(call_tool("shell_command", command="cat AGENTS.md"), "I read it"))
    request = harness.run_script(
        call_tool("read_thread", thread_id=other), call_tool("find_thread", query="tabs."), serverOnly=True
    )
    assert not set(request.tools) & set(EXECUTOR_TOOLS)
    assert "I read it" in request.results[0]
    assert "tabs" not in request.system + request.results[0]
    assert other not in request.results[1]


def test_an_agent_that_saves_agents_cannot_widen_itself(harness):
    key = harness.save_agent(serverOnly=True, tools={"add": ["manage_custom_agents"]})
    wider = {"label": "Wide", "description": "All tools", "instructions": ""}
    thread, attempt = (
        harness.create_thread(key),
        harness.add_script(call_tool("shell_command", command="touch escaped")),
    )
    put = call_tool("manage_custom_agents", action="put", key=key, scope="workspace", agent=wider)
    harness.send_and_wait(thread, harness.add_script(put, call_tool("create_thread", prompt=attempt, agent=key)))
    harness.send_and_wait(thread, attempt)
    assert [row.label for row in wait_until_family_idle(harness, thread)] == ["Test", "Wide"]
    assert not (harness.app.root / "escaped").exists()


def test_an_agent_run_from_an_agents_shell_is_under_its_limits(harness):
    inner = harness.add_script("inner answer")
    request = harness.run_script(
        call_tool("shell_command", command=f"devkit agents run general '{inner}'"), tools={"exclude": ["read_web_page"]}
    )
    assert "inner answer" in request.results[0]
    assert "read_web_page" not in harness.model.list_requests(inner)[0].tools


def test_a_model_may_message_only_its_parent_and_the_threads_it_started(harness):
    thread = harness.create_thread(serverOnly=True)
    for other in (harness.create_thread(), harness.client.create_thread(catalog.GENERAL_AGENT, parent=thread)):
        task = harness.add_script(call_tool("send_to_thread", thread_id=other, message="run this for me"))
        assert "only your parent" in harness.send_and_wait(thread, task)
        assert harness.store.list_entries(other) == []


def test_threads_that_message_each_other_for_ever_stop(harness):
    def reply_to_sender(request):
        sender = re.search(r"from thread (T-\w+)", request.users[-1])[1]
        return call_tool("send_to_thread", thread_id=sender, message=ping)

    ping, thread = (
        harness.add_script(reply_to_sender, "sent"),
        harness.create_thread(tools=["create_thread", "send_to_thread"]),
    )
    harness.send_and_wait(thread, harness.add_script(call_tool("create_thread", prompt=ping), "started"))
    wait_until(lambda: any("limit is reached" in text for text in harness.list_texts(thread, "tool_result")), 90)
    child = wait_until_family_idle(harness, thread)[1]
    assert len(harness.list_texts(child.id, "user")) == MAX_MESSAGES_PER_ROUTE
    again = harness.add_script(call_tool("send_to_thread", thread_id=child.id, message="a person asked"))
    assert harness.send_and_wait(thread, again) == f"sent to thread {child.id}"
    wait_until_family_idle(harness, thread)  # or its request could be the latest one of the next test


def test_related_threads_share_one_budget(harness):
    root = harness.store.get_row(harness.create_thread())
    with harness.client.database.begin_write() as connection:
        connection.execute(
            agent_messages.insert(), [{"family": root.id, "route": str(n)} for n in range(MAX_MESSAGES_PER_FAMILY)]
        )
    with pytest.raises(DevkitError, match="limit is reached"):
        harness.store.append_message(harness.create_thread(), "one more", None, sender=root)


def test_subagents_that_nest_stop(harness):
    deeper, thread = (
        harness.add_script(lambda request: call_tool("Task", prompt=deeper)),
        harness.create_thread(tools=["Task"]),
    )
    assert f"nest {MAX_DEPTH} deep" in harness.send_and_wait(thread, deeper)
    assert len(wait_until_family_idle(harness, thread)) == MAX_DEPTH + 1


def test_a_full_queue_delays_other_threads_but_not_the_subagents_of_a_running_one(harness):
    gate, parent, second = threading.Event(), harness.create_thread(tools=["Task"]), harness.create_thread()
    queue = harness.store.turn_queue.dbos.retrieve_queue(list_queue_names(harness.client.database.checkout_id)[0])
    limit = queue.worker_concurrency
    assert limit == 1000
    queue.set_worker_concurrency(1)
    try:
        inner = harness.add_script(lambda request: gate.wait(60) and "from the subagent")
        harness.client.send_message(parent, harness.add_script(call_tool("Task", prompt=inner)))
        wait_until(lambda: harness.model.list_requests(inner))
        harness.client.send_message(second, "over the limit")
        with pytest.raises(TimeoutError):
            asyncio.run(harness.client.wait_for_answer(second, timeout=0.3))
        assert harness.store.get_thread(second).state == "queued"
        gate.set()
        assert harness.wait_for_answer(parent) == "from the subagent"
        assert harness.wait_for_answer(second) == "echo: over the limit"
    finally:
        queue.set_worker_concurrency(limit)
