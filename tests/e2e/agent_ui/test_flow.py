"""The whole way from a description to a running thread, in a real browser and as a proof."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.scripted_model import call_tool

DRAFT = {
    "label": "Issue Digest",
    "description": "Sums up the open issues for one team",
    "color": "#e8590c",
    "serverOnly": True,
    "mcpServers": ["tracker"],
    "draft": True,
    "instructions": "Sum up the open issues of [team] in Tracker, worst first. Change nothing.",
}


@pytest.fixture(autouse=True)
def script_model(builder):
    def call_put(**changes):
        return call_tool("manage_custom_agents", action="put", key="issue-digest", agent=DRAFT | changes)

    builder.model.add_script(
        "a digest of our open issues",
        call_tool("manage_custom_agents", action="list"),
        call_put(),
        "I saved a draft that reads **Tracker** and changes nothing. Which team is it for?",
    )
    instructions = DRAFT["instructions"].replace("[team]", "payments")
    builder.model.add_script("the payments team", call_put(instructions=instructions), "Saved for payments.")
    builder.model.add_script(
        "What is open today?",
        call_tool("tool_search", query="tracker issues whoami"),
        call_tool("mcp__tracker__open_issues"),
        lambda request: builder.tracker.access_tokens.clear() or call_tool("mcp__tracker__whoami"),
        lambda request: f"Three issues are open. Tracker said: {request.results[-2]}",
    )
    yield
    builder.app.run("agents", "delete", "issue-digest", status=None)
    builder.tracker.access_tokens.clear()
    builder.tracker.refresh_tokens.clear()
    for path in builder.app.sandbox.home.glob("mcp-tokens/*"):
        path.unlink()


def test_a_description_becomes_a_connected_agent_with_a_running_thread(builder, page):
    page.goto(builder.url)
    expect(page.get_by_label("Message to the builder")).to_be_focused()
    page.keyboard.type("I want a digest of our open issues")
    page.keyboard.press("Enter")
    expect(page.get_by_role("log")).to_contain_text("Which team is it for?")
    expect(page.get_by_label("Label")).to_have_value("Issue Digest")
    expect(page.get_by_label("Colour")).to_have_value("#e8590c")
    expect(page.get_by_label("Server only")).to_be_checked()
    expect(page.get_by_role("checkbox", name="Tracker")).to_be_checked()
    expect(page.get_by_role("group", name="Placeholders")).to_contain_text("[team]")
    model_request = builder.model.list_requests("a digest of our open issues")[-1]
    assert model_request.tools == ["manage_custom_agents"]
    assert "Save a whole draft" in model_request.system

    page.keyboard.type("It is for the payments team")
    page.keyboard.press("Enter")
    expect(page.get_by_role("group", name="Placeholders")).to_be_hidden()
    assert "of payments in Tracker" in page.get_by_label("Instructions").input_value()

    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Connect Tracker").click()
    opened.value.get_by_role("button", name="Allow").click()
    expect(opened.value.get_by_role("heading")).to_have_text("Tracker is connected")
    page.bring_to_front()
    expect(page.locator("#servers")).to_contain_text("Connected")
    assert not any(builder.token in referrer for referrer in builder.tracker.referrers)

    page.get_by_role("link", name="Threads").click()
    expect(page.get_by_role("radio", name="Pair")).to_be_visible()
    expect(page.get_by_role("radio", name="Issue Digest")).to_be_hidden()
    page.get_by_role("link", name="Build", exact=True).click()
    page.get_by_role("link", name="Issue Digest").click()
    expect(page.get_by_role("log")).to_contain_text("Saved for payments.")
    page.wait_for_load_state()  # text is there before the scripts are
    page.get_by_role("button", name="Finish draft").click()
    expect(page.get_by_role("button", name="Back to draft")).to_be_visible()
    assert "draft" not in builder.get_agent("issue-digest").agent

    page.get_by_role("link", name="Threads").click()
    page.get_by_role("radio", name="Issue Digest").check()
    page.wait_for_load_state()
    page.get_by_label("First message").fill("What is open today?")
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_role("log")).to_contain_text("Tracker said: 3 open issues")

    # The token was renewed within the turn, and the server then repeated it.
    assert builder.model.requests[-1].results[-1] == "you are ***"
    observed_text = "".join(
        [*(str(request.body) for request in builder.model.requests), builder.app.log(), page.content()]
    )
    assert not any(token in observed_text for token in builder.tracker.issued_tokens)
    assert builder.token not in builder.app.log()


@pytest.mark.opt_in
def test_the_flow_stands_as_a_proof(builder):
    proof = builder.app.json("prove", Path(__file__).with_name("builder.proof"), "--no-video")
    assert proof["ok"]
    assert builder.get_agent("issue-digest").agent["label"] == "Payments Digest"
    files = [path for path in (builder.app.root / ".amp/in").rglob("*") if path.is_file()]
    assert [path for path in files if builder.token.encode() in path.read_bytes()] == []
