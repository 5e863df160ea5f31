import asyncio
import re
import shutil
import subprocess
import sys
import threading

import pytest

from devkit.agents import Kit, catalog
from devkit.agents.plugins import loader
from devkit.core.errors import DevkitError
from tests.support.sandbox import REPO, wait_until
from tests.support.scripted_model import call_tool

TOOLS = """
import sys

def register(kit):
    schema = {"properties": {"n": {"type": "integer"}}, "required": ["n"]}
    kit.register_tool("invert", "1/n", schema, lambda input, ctx: {"is": 1 / input["n"], "in": ctx.thread.id})
    kit.register_tool("leave", "Exits", {}, lambda input, ctx: sys.exit(3))
    free = kit.create_agent("free")
    async def delegate(input, ctx):
        return (await free.run(input["prompt"])).text
    async def watch(input, ctx):
        return (await free.create_thread(show=True)).id
    kit.register_tool("watch", "Opens a window", {}, watch)
    kit.register_tool("delegate", "Asks another", {}, delegate)
"""


@pytest.fixture
def plugins(harness):
    (directory := harness.app.root / ".amp/plugins").mkdir(parents=True)
    yield directory
    shutil.rmtree(directory)


@pytest.fixture
def examples(harness, plugins):
    shutil.copytree(REPO / "templates/agents", harness.app.root / ".amp", dirs_exist_ok=True)


@pytest.fixture
def kit(harness):
    with harness.app.acting(harness.env):
        kit = Kit()
    kit.threads.client = harness.client
    return kit


def test_input_is_validated_and_a_tool_that_raises_is_a_tool_error(harness, plugins):
    (plugins / "tools.py").write_text(TOOLS)
    steps = [
        call_tool("invert", n="x"),
        call_tool("invert"),
        call_tool("invert", n=0),
        call_tool("leave"),
        call_tool("invert", n=4),
    ]
    thread = harness.create_thread()
    assert harness.send_and_wait(thread, harness.add_script(*steps)) == f'{{"is":0.25,"in":"{thread}"}}'
    reasons = ["not of type 'integer'", "'n' is a required", "ZeroDivisionError", "exit(3)", "0.25"]
    assert all(map(str.__contains__, harness.list_texts(thread, "tool_result"), reasons, strict=True))
    assert "invert" not in harness.run_script("hi", serverOnly=True).tools
    assert harness.run_script("hi", tools=["invert"]).tools == ["invert"]


def test_a_plugin_that_fails_to_load_is_named_and_its_repair_is_noticed(harness, plugins):
    (plugins / "tools.py").write_text(
        "def register(kit):\n    raise KeyError(print('noise') or 'a-very-secret-value')\n"
    )
    done = harness.run_cli("agents", "run", "general", "still here")
    assert done.stdout == "echo: still here\n"
    assert "plugins/tools.py:2 did not load: KeyError: '***'" in done.stderr
    assert (
        "tools.py:2 did not load: KeyError: '***'"
        in harness.run_cli("agents", "run", "its-mode", "hi", status=1).stderr
    )
    (plugins / "tools.py").write_text(TOOLS)
    assert "invert" in harness.run_script("hi").tools


def test_a_plugins_subagent_is_under_its_callers_limits_unless_the_tool_was_listed(harness, plugins):
    (plugins / "tools.py").write_text(TOOLS)
    for tools, has_shell in (({"exclude": ["shell_command"]}, False), (["delegate"], True)):
        harness.run_script(call_tool("delegate", prompt=(inner := harness.add_script("done"))), tools=tools)
        assert ("shell_command" in harness.model.list_requests(inner)[0].tools) == has_shell


def test_a_plugin_opens_its_window_on_the_senders_tmux_server(harness, plugins):
    (plugins / "tools.py").write_text(TOOLS)
    (thread,) = harness.run_script(call_tool("watch")).results
    assert f"/{thread}" in harness.app.sandbox.tmux("list-windows", "-t", "dev")


def test_an_agents_own_tools_are_its_alone(harness):
    key = harness.save_agent()
    harness.app.write(
        f".amp/agents/{key}/tools/shout.py", "def execute(input, ctx):\n    return input['text'].upper()\n"
    )
    assert harness.run_script(call_tool("shout", text="hi"), key=key).results == ["HI"]
    inner = harness.add_script("done")
    assert (
        "shout"
        not in harness.run_script(call_tool("Task", prompt=inner, agent=key), tools={"exclude": ["shell_*"]}).tools
    )
    assert "shout" not in harness.model.list_requests(inner)[0].tools


async def test_a_message_is_stored_before_inference_and_a_wait_can_time_out(harness, kit):
    gate = threading.Event()
    thread = await kit.create_agent("Slow One", "openai/scripted", "Be slow.", [], {"color": "#123456"}).create_thread()
    await thread.append_user_message(slow := harness.add_script(lambda request: gate.wait(60) and "at last"))
    assert [entry.text for entry in await kit.threads.get(thread.id).messages()] == [slow]
    with pytest.raises(TimeoutError, match="thread-timeout"):
        await thread.wait_for_response(timeout=0.05)
    gate.set()
    assert (await kit.threads.get(thread.id).wait_for_response()).text == "at last"
    await thread.append_user_message(harness.add_script(400))
    with pytest.raises(DevkitError, match="answered 400"):
        await thread.wait_for_response()


async def test_25_threads_are_with_the_model_at_once(harness, kit):
    barrier = threading.Barrier(25, timeout=60)
    task = harness.add_script(lambda request: [barrier.wait(), request.users[-1]][1])
    agent = kit.create_agent("worker")
    answers = await asyncio.gather(*(agent.run(f"{task} {number}") for number in range(25)))
    assert [answer.text for answer in answers] == [f"{task} {number}" for number in range(25)]
    assert len({answer.thread_id for answer in answers}) == 25


def test_wrong_calls_are_refused_when_they_are_made(kit):
    for wrong, reason in (
        (lambda: kit.create_agent("a", tools=["Raed"]), "'Read'"),
        (lambda: kit.create_agent("a", display={"colour": "#fff"}), "display"),
        (lambda: kit.register_tool("Read", "", {}, print), "reserved"),
        (lambda: kit.register_tool("a", "", {"properties": {"n": {"type": "int"}}}, print), "input_schema"),
        (lambda: kit.register_agent_mode("../a", "A mode", kit.create_agent("a")), "key"),
        (lambda: kit.threads.get("T-none"), "no thread"),
    ):
        with pytest.raises(DevkitError, match=reason):
            wrong()


SCRIPT = """
import asyncio, sys
from devkit.agents import create_agent, register_tool, threads

seen = []
register_tool("remember", "Keeps a word", {}, lambda input, ctx: seen.append(input["word"]) or "kept")
answer = asyncio.run(create_agent("scripted", tools=["remember"]).run(sys.argv[1]))
print(answer.text, seen, threads.get(answer.thread_id).id)
"""


def test_a_scripts_tools_run_in_the_script_for_as_long_as_it_does(harness):
    task = harness.add_script(call_tool("remember", word="fig"))
    options = {"cwd": harness.app.root, "env": harness.app.environment(harness.env), "text": True, "timeout": 90}
    answer, seen, thread = subprocess.check_output([sys.executable, "-c", SCRIPT, task], **options).split()
    assert (answer, seen) == ("kept", "['fig']")
    assert "has ended" in harness.send_and_wait(thread, task)


def test_the_example_reviewer_is_a_tool_and_a_mode(harness, examples):
    review = harness.add_script(
        call_tool("shell_command", command="touch escaped"), call_tool("Read", path="AGENTS.md")
    )
    assert "tabs" in harness.run_script(call_tool("review", request=review)).results[0]
    assert "tabs" in harness.run_cli("agents", "run", "reviewer", review).stdout
    assert {tuple(request.tools) for request in harness.model.list_requests(review)} == {("Read", "finder")}
    assert not (harness.app.root / "escaped").exists()


def test_the_example_background_review_wakes_its_idle_parent(harness, examples):
    gate, parent = threading.Event(), harness.create_thread()

    def send_report(request):
        gate.wait(60)
        return call_tool(
            "send_to_thread", thread_id=re.search(r"to thread (T-\w+)", request.users[-1])[1], message="a.py:1"
        )

    started = harness.send_and_wait(
        parent, harness.add_script(call_tool("start_background_review", request=harness.add_script(send_report)))
    )
    assert harness.store.get_thread(parent).state == "idle"
    gate.set()
    wait_until(lambda: len(harness.list_texts(parent, "assistant")) == 2)
    assert harness.wait_for_answer(parent) == f"echo: [message from thread {started.split()[1]}]\na.py:1"


ODD_TOOLS = """
import asyncio

def exhausted(input, ctx):
    return next(iter([]))

def interrupted(input, ctx):
    raise KeyboardInterrupt

async def abandoned(input, ctx):
    (future := asyncio.Future()).cancel()
    await future

def register(kit):
    for function in (exhausted, interrupted, abandoned):
        kit.register_tool(function.__name__, "Fails", {}, function)

    def same_kit(input, ctx):
        import devkit.agents
        assert devkit.agents.threads.get(ctx.thread.id)._client is kit.threads.client
        return devkit.agents.kit is kit

    for name in ["own-kit"]:
        kit.register_tool(name, "Imports late", {}, same_kit)
"""


def test_tools_named_by_variables_can_be_listed_and_no_failure_of_theirs_stalls_the_turn(harness, plugins):
    (plugins / "odd.py").write_text(ODD_TOOLS)
    names = ["exhausted", "interrupted", "abandoned", "own-kit"]
    results = harness.run_script(*map(call_tool, names), "done", tools=names).results
    reasons = ["StopIteration", "KeyboardInterrupt", "waited for was cancelled", "true"]
    assert [reason in result for reason, result in zip(reasons, results, strict=True)] == [True] * 4
    with pytest.raises(DevkitError, match="closest is 'own-kit'"):
        harness.save_agent(tools=["own-kid"])


def test_a_tool_that_could_never_be_called_is_refused_when_registered(kit):
    with pytest.raises(DevkitError, match=r"execute\(input, ctx\)"):
        kit.register_tool("short", "Takes no ctx", {}, lambda input: "")


def test_a_refused_message_leaves_no_empty_thread(harness, kit):
    with pytest.raises(DevkitError, match="empty"):
        asyncio.run(kit.create_agent("never-begun").run(" "))
    assert harness.store.list_threads(query="never-begun") == []


def test_a_plugin_that_hangs_is_left_out_until_it_has_loaded(harness, plugins, monkeypatch):
    monkeypatch.setattr(loader, "LOAD_TIMEOUT_SECONDS", 0.01)
    monkeypatch.setattr(loader, "gate", gate := threading.Event(), raising=False)
    blocking_source = "from devkit.agents.plugins.loader import gate\ngate.wait(60)\n"
    (plugins / "slow.py").write_text(blocking_source + TOOLS)
    (problem,) = catalog.load_plugins(harness.client.checkout).problems
    assert "slow.py did not load" in problem and "still running" in problem
    gate.set()
    wait_until(lambda: "invert" in catalog.load_plugins(harness.client.checkout).tools)


def test_a_plugin_may_use_the_mode_of_one_that_loads_after_it(harness, plugins):
    mode = "def register(kit):\n    kit.register_agent_mode({!r}, 'A mode', {})\n"
    (plugins / "a.py").write_text(mode.format("first", "kit.get_agent('second')"))
    (plugins / "b.py").write_text(mode.format("second", "kit.create_agent('b')"))
    loaded = catalog.load_plugins(harness.client.checkout, client=harness.client)
    assert (sorted(loaded.modes), loaded.problems) == (["first", "second"], [])
