import json
import threading

import pytest
from PIL import Image

from devkit.agents.definitions.tool_rules import BUILT_IN_TOOLS
from devkit.core.errors import DevkitError
from tests.support.agent_harness import AgentHarness
from tests.support.sandbox import wait_until
from tests.support.scripted_model import TruncatedAnswer, call_tool

MODELS = {"openai/gpt-5": "responses", "openai-chat/local": "completions", "anthropic/claude-sonnet-5-5": "messages"}


@pytest.mark.parametrize("name", MODELS)
def test_each_client_calls_tools_and_remembers_the_thread(harness, name):
    thread = harness.create_thread(model=name, instructions="Speak {{plainly}} ${x}.")
    first = harness.add_script(call_tool("shell_command", command="echo $((6 * 7))"), "it is 42")
    assert harness.send_and_wait(thread, first) == "it is 42"
    assert harness.send_and_wait(thread, f"and then, {name}?") == f"echo: and then, {name}?"
    request = harness.model.requests[-1]
    assert (request.api, request.users) == (MODELS[name], [first, f"and then, {name}?"])
    assert "42" in request.results[0]
    indexes = [
        request.system.index(text) for text in ("through devkit", "tabs", "How to ship", "Speak {{plainly}} ${x}.")
    ]
    assert indexes == sorted(indexes)
    unsupported = {"create_file", "edit_file"} if name.startswith("openai/") else {"apply_patch"}
    assert set(request.tools) == set(BUILT_IN_TOOLS) - {"Read", "manage_custom_agents"} - unsupported
    search = next(tool for tool in request.body["tools"] if "web_search" in json.dumps(tool))
    assert search["type"].startswith("function" if name.startswith("openai-chat") else "web_search")
    kinds = [entry.kind for entry in harness.store.list_entries(thread)]
    assert kinds == ["user", "tool_call", "tool_result", "assistant", "user", "assistant"]


def test_run_prints_only_the_answer_so_agents_make_a_pipeline(harness):
    key = harness.save_agent(draft=True)
    first = harness.run_cli("agents", "run", key, "sum", "up", input="the diff ü\n")
    assert (first.stdout, first.stderr) == ("echo: sum up\n\nthe diff ü\n\n", "")
    second = json.loads(harness.run_cli("agents", "run", "general", "--json", input=first.stdout).stdout)
    assert second["text"] == f"echo: {first.stdout}"
    assert harness.store.get_thread(second["thread_id"]).state == "idle"


def test_the_threads_commands_switch_among_workers(harness):
    gate = threading.Event()
    slow = harness.add_script(lambda request: gate.wait(60) and "late")
    thread = harness.create_thread(color="#ff0000")
    harness.client.send_message(thread, slow)
    wait_until(lambda: harness.model.list_requests(slow))
    listed = json.loads(harness.run_cli("threads", "list", slow, "--json").stdout)["threads"]
    assert [(row["id"], row["state"], row["color"]) for row in listed] == [(thread, "running", "#ff0000")]
    assert "thread-timeout" in harness.run_cli("threads", "wait", thread, "--timeout", "0.1", status=1).stderr
    assert harness.run_cli("threads", "cancel", thread).stdout == f"cancelled {thread}\n"
    gate.set()
    assert harness.run_cli("threads", "send", thread, "again\x1b[2J", "--wait").stdout == "echo: again\x1b[2J\n"
    shown = harness.run_cli("threads", "show", thread).stdout.splitlines()[1:]
    assert shown == [
        f"user: {slow}",
        "cancelled: the turn was cancelled",
        "user: again[2J",
        "assistant: echo: again[2J",
    ]
    assert thread in harness.run_cli("threads", "show", thread[:-1], status=2).stderr


def test_chat_offers_finished_agents_and_keeps_one_thread(harness):
    harness.save_agent("talker", label="Talker")
    harness.save_agent("unfinished", draft=True)
    out = harness.run_cli("agents", "chat", input="talkr\ntalker\nhello\nand more\n/threads\n/quit\n").stdout
    assert "Talker (talker)" in out
    assert "unfinished" not in out
    assert "the closest is 'talker'" in out
    assert "assistant: echo: and more" in out
    assert harness.model.list_requests("and more")[-1].users == ["hello", "and more"]


def test_without_a_key_the_error_says_so_and_the_thread_goes_on_with_one(harness):
    keyless = AgentHarness(harness.app, harness.model, {"ANTHROPIC_API_KEY": None})
    thread = keyless.create_thread(model="anthropic/claude-sonnet-5-5")
    worker = harness.find_worker_process().pid
    with pytest.raises(DevkitError, match="ANTHROPIC_API_KEY") as raised:
        keyless.send_and_wait(thread, "first try")
    assert (raised.value.code, harness.store.get_thread(thread).state) == ("no-key", "error")
    assert harness.send_and_wait(thread, "second try") == "echo: second try"
    assert harness.model.requests[-1].users == ["first try", "second try"]
    assert harness.find_worker_process().pid == worker


def test_a_missing_or_unknown_model_is_named(harness):
    with pytest.raises(DevkitError, match="DEVKIT_MODEL"):
        AgentHarness(harness.app, harness.model, {"DEVKIT_MODEL": None}).create_thread()
    with pytest.raises(DevkitError, match="cannot use nosuch/model"):
        harness.send_and_wait(harness.create_thread(model="nosuch/model"), "hello")


@pytest.mark.parametrize("name", ["openai/gpt-5", "anthropic/claude-sonnet-5-5"])
def test_a_429_is_retried_then_reported_and_the_thread_goes_on(harness, name):
    thread, statuses = harness.create_thread(model=name), iter([429, "through"])
    assert harness.send_and_wait(thread, harness.add_script(lambda request: next(statuses))) == "through"
    with pytest.raises(DevkitError, match=r"(?s)429.*rate limit"):
        harness.send_and_wait(thread, harness.add_script(429))
    assert harness.send_and_wait(thread, "later") == "echo: later"


def test_wrong_arguments_and_an_empty_answer_do_not_end_in_an_error(harness):
    request = harness.run_script(
        call_tool("shell_command", cmd="ls"), call_tool("shell_command", command=3), call_tool("nope"), ""
    )
    assert len(request.results) == 3
    assert "command" in request.results[0]


def test_secrets_reach_neither_the_model_nor_the_transcript(harness):
    thread = harness.create_thread()
    answer = harness.send_and_wait(
        thread,
        harness.add_script(call_tool("shell_command", command="echo $APP_SECRET $OPENAI_API_KEY; cat .env.local")),
    )
    assert answer.count("***") == 3
    stored = b"".join(path.read_bytes() for path in harness.client.database.directory.glob("threads.sqlite*"))
    assert b"a-very-secret-value" not in stored
    assert b"scripted-openai-key" not in stored
    harness.send_and_wait(other := harness.create_thread(), "is a-very-secret-value good?")
    assert "very-secret" not in harness.run_cli("threads", "show", other).stdout


def test_a_thread_too_long_for_its_model_goes_on_with_its_latest_part(harness):
    thread = harness.create_thread(tools=[], model="openai-chat/local")
    for number in range(15):
        harness.send_and_wait(thread, f"filler {number}")
    too_long = {"code": "context_length_exceeded", "message": "This model's maximum context length is 10 tokens."}
    assert (
        harness.send_and_wait(
            thread, harness.add_script(lambda request: too_long if len(request.users) > 15 else "fits")
        )
        == "fits"
    )
    assert len(harness.list_texts(thread, "user")) == 16


def test_show_opens_the_thread_in_a_dev_window(harness):
    answer = json.loads(harness.run_cli("agents", "run", "general", "in a window", "--show", "--json").stdout)
    tmux = harness.app.sandbox.tmux
    windows = tmux("list-windows", "-t", "dev", "-F", "#{window_id} #{window_name}").splitlines()
    window = next(line.split()[0] for line in windows if answer["thread_id"] in line)
    wait_until(lambda: "assistant: echo: in a window" in tmux("capture-pane", "-p", "-t", window))


def test_half_an_answer_is_an_error_and_stays_in_the_thread(harness):
    thread = harness.create_thread(model="openai-chat/scripted")
    with pytest.raises(DevkitError, match="output limit"):
        harness.send_and_wait(thread, harness.add_script(TruncatedAnswer("The first finding is")))
    assert harness.list_texts(thread, "assistant") == ["The first finding is"]
    harness.send_and_wait(thread, again := harness.add_script("the rest"))
    assert json.dumps(harness.model.list_requests(again)[0].body).count("The first finding is") == 1


def test_a_reply_that_the_client_cannot_read_is_the_providers_fault(harness):
    odd = {"id": "1", "created_at": 1, "model": "m", "output": [{"type": "message", "content": None}]}
    with pytest.raises(DevkitError) as raised:
        harness.run_script(json.dumps(odd).encode())
    assert raised.value.code == "model-error"


def test_no_wait_prints_only_the_id(harness):
    thread = harness.run_cli("agents", "run", "general", "later", "--no-wait").stdout.strip()
    assert harness.wait_for_answer(thread) == "echo: later"


def test_the_token_of_a_server_that_the_agent_does_not_have_is_masked_too(harness):
    (shown,) = harness.run_script(call_tool("Read", path=".mcp.json"), "done", tools=["Read"]).results
    assert "NOTES_TOKEN" in shown
    assert "n0tes-t0ken" not in shown


def test_an_empty_key_is_a_missing_key(harness):
    keyless = AgentHarness(harness.app, harness.model, {"OPENAI_API_KEY": ""})
    with pytest.raises(DevkitError, match=r"no-key.*OPENAI_API_KEY"):
        keyless.run_script("unheard")


def test_a_blank_answer_is_not_sent_back_to_a_provider_that_refuses_those(harness):
    thread = harness.create_thread(model="anthropic/claude-sonnet-5-5")
    harness.send_and_wait(thread, harness.add_script("\n\n"))
    harness.send_and_wait(thread, again := harness.add_script("fine"))
    blocks = [
        block for message in harness.model.list_requests(again)[0].body["messages"] for block in message["content"]
    ]
    assert all(block["text"].strip() for block in blocks)


@pytest.mark.parametrize("name", MODELS)
def test_an_image_that_the_provider_refuses_is_left_out_and_the_thread_goes_on(harness, name):
    def refuse_images(request):
        return {"message": "this model takes only text"} if request.images else request.results[0]

    Image.new("RGB", (8, 8)).save(harness.app.root / "black.png")
    thread = harness.create_thread(model=name, tools=["Read"])
    assert "were not shown" in harness.send_and_wait(
        thread, harness.add_script(call_tool("Read", path="black.png"), refuse_images)
    )
    assert "not shown pictures" in harness.list_texts(thread, "note")[0]
    assert "were not shown" in harness.send_and_wait(thread, harness.add_script(refuse_images))
    with pytest.raises(DevkitError, match="answered 400"):
        harness.send_and_wait(thread, harness.add_script(400))


def test_half_a_surrogate_pair_from_a_model_does_not_stall_the_turn(harness):
    thread = harness.create_thread(model="anthropic/claude-sonnet-5-5")
    assert (
        harness.send_and_wait(
            thread, harness.add_script(call_tool("shell_command", command="echo 'a\ud83d'"), "half \ud83d")
        )
        == "half ?"
    )
    assert harness.send_and_wait(thread, "whole") == "echo: whole"
