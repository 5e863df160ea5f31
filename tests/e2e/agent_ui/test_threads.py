"""Watching and steering threads in a real browser."""

import threading

from playwright.sync_api import expect

from devkit.agents import catalog
from tests.support.sandbox import wait_until
from tests.support.scripted_model import call_tool


def start_thread(builder, text, parent=None, **fields):
    thread = builder.client.create_thread(
        catalog.find_agent(builder.client.checkout, builder.put_agent(**fields)), parent
    )
    builder.client.send_message(thread, text)
    return thread


def test_one_can_switch_among_25_live_threads_write_to_one_and_cancel_another(builder, page):
    release = threading.Event()
    builder.model.add_script("sort crate", lambda request: release.wait(200) and f"finished {request.users[-1]}")
    parent_thread = start_thread(builder, "sort crate 0.", label="Lead", color="#7048e8", serverOnly=True)
    child_threads = [
        start_thread(builder, f"sort crate {n}.", parent_thread, label="Crew", color="#0ca678", serverOnly=True)
        for n in range(1, 25)
    ]
    try:
        page.goto(builder.build_url(f"/threads/{parent_thread}"))
        page.get_by_label("Search threads").fill("crate")
        rows = page.get_by_role("navigation", name="Threads").get_by_role("link")
        expect(rows.filter(has_text="running")).to_have_count(25)
        expect(rows).to_have_count(25)
        expect(rows.nth(1)).to_have_accessible_name("under Lead: Crew sort crate 1. running")
        expect(rows.nth(1).locator("circle")).to_have_attribute("fill", "#0ca678")

        message, log = page.get_by_label("Message", exact=True), page.get_by_role("log")
        message.fill("half a thought")
        page.keyboard.press("Alt+ArrowDown")
        expect(log).to_contain_text("sort crate 1.")
        page.wait_for_load_state()  # text is there before the scripts are
        expect(message).to_have_value("")
        page.get_by_role("button", name="Cancel").click()
        expect(rows.nth(1)).to_contain_text("cancelled")
        rows.nth(1).focus()
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        expect(log).to_contain_text("sort crate 2.")
        page.wait_for_load_state()
        message.fill("and label it")
        page.keyboard.press("Enter")
        expect(log).to_contain_text("and label it")
        rows.nth(5).focus()
    finally:
        release.set()
    expect(rows.filter(has_text="idle")).to_have_count(24)
    expect(log).to_contain_text("echo: and label it")
    expect(rows.nth(5)).to_be_focused()
    assert builder.client.store.get_thread(child_threads[0]).state == "cancelled"
    page.locator("#thread-head").get_by_role("link", name="Lead").click()
    expect(message).to_have_value("half a thought")


def test_tool_calls_and_screenshots_appear_as_they_happen(builder, page):
    command = "until test -e go; do sleep 0.05; done; echo went"
    builder.model.add_script(
        "look at the shop", call_tool("shell_command", command=command), call_tool("shot"), "It shows the orders."
    )
    thread = start_thread(builder, "look at the shop")
    page.goto(builder.build_url(f"/threads/{thread}"))
    shell = page.locator("details").first
    expect(shell.locator("summary")).to_contain_text("running")
    shell.locator("summary").click()
    builder.app.write("go", "")
    expect(shell.locator("dd.result")).to_contain_text("went")
    expect(shell.locator("dd.result")).to_be_visible()
    expect(page.get_by_role("log")).to_contain_text("It shows the orders.", timeout=120_000)
    assert [entry.text for entry in builder.client.store.list_entries(thread) if not entry.ok] == []
    expect(page.get_by_role("img", name="Picture 1 from shot")).to_have_js_property("naturalWidth", 1280)
    expect(page.locator(".entry")).to_have_count(4)


def test_nothing_that_a_model_or_an_agent_says_runs_or_loads(builder, page):
    markup = '<img src=x onerror="window.ran=1">'
    image = f"![chart]({builder.tracker.origin}/chart.png)"
    answer = f"**Bold** {markup} <script>window.ran=1</script> {image} [go](javascript:window.ran=1)\n\n|a|\n|-:|\n|1|"
    builder.model.add_script(
        "say it all", call_tool("finder", **{markup: markup}), answer + "\n\n" + "long " * 5000 + "END"
    )
    thread = start_thread(
        builder, f"say it all {markup}", label="<i>Label</i>", description=markup, instructions=f"[{markup}]"
    )
    wait_until(lambda: builder.client.store.get_thread(thread).state == "idle", 90)
    page.goto(builder.build_url(f"/threads/{thread}"))
    expect(page.locator(".prose strong")).to_have_text("Bold")
    expect(page.locator(".prose")).to_contain_text(f"{markup} <script>window.ran=1</script> image not loaded: chart")
    assert page.locator("#log :is(img, script), .prose a, i").count() == 0
    full_text_url = page.get_by_role("link", name="Open all").get_attribute("href")
    assert page.request.get(builder.origin + full_text_url).text().endswith("long END")
    page.get_by_role("link", name="Edit agent").click()
    expect(page.get_by_label("Description")).to_have_value(markup)
    assert (page.locator("main :is(img, i)").count(), page.evaluate("window.ran")) == (0, None)


def test_a_failed_turn_and_a_server_without_a_sign_in_say_what_to_do_next(builder, page):
    builder.model.add_script("use a bad key", 401)
    page.goto(
        builder.build_url("/threads/" + start_thread(builder, "use a bad key", mcpServers=["tracker"], serverOnly=True))
    )
    expect(page.locator(".entry.error")).to_contain_text("Next:")
    expect(page.get_by_role("log")).to_contain_text("devkit agents connect tracker")
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Connect Tracker").click()
    opened.value.get_by_role("button", name="Deny").click()
    expect(opened.value.get_by_role("heading")).to_contain_text("was declined")
    page.get_by_role("link", name="Edit agent").click()
    expect(page.locator("#servers")).to_contain_text("was declined")
    expect(page.get_by_role("link", name="Connect Tracker")).to_be_visible()
