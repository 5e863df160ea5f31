"""devkit's own tools, called by an agent."""

import re
import shutil

import pytest

from tests.support.agent_harness import AgentHarness
from tests.support.sandbox import REPO, wait_until
from tests.support.scripted_model import ScriptedModel, call_tool

FILES = {
    "devkit.toml": '[services.web]\ncommand = "python -m http.server $PORT --bind 127.0.0.1"\n',
    "index.html": "<title>Shop</title><h1>Orders</h1><button onclick=\"this.innerText='Saved'\">Save</button>",
}


@pytest.fixture(scope="module")
def harness(shared_sandbox):
    with ScriptedModel() as model:
        harness = AgentHarness(shared_sandbox.checkout(FILES), model)
        shutil.copytree(REPO / "templates/agents", harness.app.root / ".amp", dirs_exist_ok=True)
        yield harness
        harness.client.database.close()


def test_the_example_ui_verifier_sees_the_page_and_hands_back_proof(harness):
    thread = harness.create_thread("ui-verifier")
    flow = 'open /\nclick button "Save"\nexpect text Saved'
    steps = [
        call_tool("ensure"),
        call_tool("shot"),
        call_tool("prove", steps="run touch escaped"),
        call_tool("logs"),
        call_tool("prove", steps=flow),
    ]
    answer = harness.send_and_wait(thread, task := harness.add_script(*steps))
    results = [entry for entry in harness.store.list_entries(thread) if entry.kind == "tool_result"]
    assert [entry.ok for entry in results] == [True, True, False, True, True], [entry.text for entry in results]
    assert not (harness.app.root / "escaped").exists()
    assert harness.model.list_requests(task)[2].images == 1
    assert harness.store.get_image(results[1].images[0])[1].startswith(b"\x89PNG")
    assert (harness.app.root / re.search(r"\S+index\.html", answer)[0]).exists()


def test_cancelling_a_thread_drops_its_browser_step(harness):
    thread = harness.create_thread(tools=["browser"])
    blocking_step = "eval console.log('blocking'), new Promise(() => {}) --timeout 500"
    steps = [call_tool("browser", step="open /"), call_tool("browser", step=blocking_step)]
    harness.client.send_message(thread, harness.add_script(*steps))
    wait_until(lambda: "blocking" in harness.app.log(), 90)
    assert harness.client.cancel_thread(thread) == [thread]
    assert harness.send_and_wait(thread, harness.add_script(call_tool("browser", step="eval 1 + 1"))) == "2"
