"""The panel in a real browser: nothing that was typed is ever lost."""

from playwright.sync_api import expect

from tests.support.sandbox import wait_until


def open_agent(builder, page, **fields):
    key = builder.put_agent(**fields)
    page.goto(builder.build_url(query=f"&agent={key}"))
    return key


def expect_saved(page):
    expect(page.locator("#progress")).to_have_text("All changes saved")


def test_an_agent_is_made_and_tried_by_keyboard_alone(builder, page):
    def tab_to(target):
        for _ in range(60):
            if target.evaluate("element => element === document.activeElement"):
                return
            page.keyboard.press("Tab")
        raise AssertionError(f"Tab never reaches {target}")

    page.goto(builder.url)
    for label, text in {"Label": "Café Notes", "Description": "Takes notes", "Instructions": "Note [topic]."}.items():
        tab_to(page.get_by_label(label))
        page.keyboard.insert_text(text)
    tab_to(page.get_by_label("Personal"))
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Control+s")
    expect_saved(page)
    assert (builder.get_agent("cafe-notes").scope, builder.get_agent("cafe-notes").agent["draft"]) == (
        "workspace",
        True,
    )
    tab_to(page.get_by_role("button", name="[topic]"))
    page.keyboard.press("Enter")
    page.keyboard.type("the beans")
    tab_to(page.get_by_role("button", name="Try it"))
    page.keyboard.press("Enter")
    expect(page.get_by_label("Message", exact=True)).to_be_focused()
    page.wait_for_load_state()  # the focus may come before the scripts
    page.keyboard.type("hello, notes")
    page.keyboard.press("Enter")
    expect(page.get_by_role("log")).to_contain_text("echo: hello, notes")
    assert "Note the beans." in builder.model.list_requests("hello, notes")[0].system


def test_invalid_edits_say_why_beside_their_fields_and_outlive_a_reload(builder, page):
    key = open_agent(builder, page)
    typed = {"Label": "x" * 30, "Colour": "reddish", "Add tools": "Reed", "Instructions": "\nLong </textarea> thought"}
    for label, text in typed.items():
        page.get_by_label(label).fill(text)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_label("Label")).to_have_accessible_description("Label has 30 characters, and the most is 24")
    expect(page.get_by_label("Label")).to_be_focused()
    expect(page.locator("[data-field=color]")).to_contain_text("not a hex colour")
    expect(page.get_by_label("Add tools")).to_have_accessible_description("'Reed' is not a tool; the closest is 'Read'")
    assert builder.get_agent(key).agent["instructions"] == "Help."
    page.reload()
    assert {label: page.get_by_label(label).input_value() for label in typed} == typed
    for label, text in {"Label": "Short", "Colour": "#c00", "Add tools": "Read"}.items():
        page.get_by_label(label).fill(text)
    page.keyboard.press("Enter")
    expect_saved(page)
    expect(page.get_by_role("list", name="Built-in tools")).to_contain_text("Read")
    assert builder.get_agent(key).agent["instructions"] == typed["Instructions"]


def test_a_live_update_leaves_what_is_being_typed_alone(builder, page):
    key = open_agent(builder, page)
    field = page.get_by_label("Instructions")
    field.fill("Mine: end")
    for _ in range(3):
        page.keyboard.press("ArrowLeft")
    page.keyboard.type("before ")
    builder.put_agent(key, label="Renamed", instructions="Theirs.", mcpServers=["tracker"])
    expect(page.get_by_label("Label")).to_have_value("Renamed")
    expect(page.locator("[data-field=instructions]")).to_contain_text("Changed while you were typing, to Theirs.")
    page.keyboard.type("after ")
    expect(field).to_have_value("Mine: before after end")
    page.keyboard.press("Control+s")
    expect_saved(page)
    agent = builder.get_agent(key).agent
    assert (agent["label"], agent["mcpServers"], agent["instructions"]) == ("Renamed", ["tracker"], field.input_value())

    page.get_by_label("Label").fill("Mine")
    builder.put_agent(key, label="Again")
    page.get_by_role("button", name="Use that instead").click()
    expect(page.get_by_label("Label")).to_have_value("Again")
    expect_saved(page)


def test_text_typed_during_a_save_or_while_devkit_is_away_is_kept(builder, page):
    key = open_agent(builder, page)
    held_routes = []
    page.route("**/do/save*", lambda route: held_routes.append(route), times=1)
    page.get_by_label("Description").fill("First")
    page.keyboard.press("Enter")
    wait_until(lambda: page.title() and held_routes)  # Playwright calls handlers only while it is being asked something
    page.keyboard.type(" and second")
    held_routes[0].continue_()
    expect(page.locator("#save")).not_to_have_attribute("aria-disabled", "true")
    assert builder.get_agent(key).agent["description"] == "First"
    expect(page.locator(".conflict")).to_be_hidden()

    page.context.set_offline(True)
    page.keyboard.press("Enter")
    page.get_by_label("Message to the builder").fill("Unsent")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert").filter(has_text="does not answer")).to_have_count(2)
    page.context.set_offline(False)
    page.reload()
    expect(page.get_by_label("Description")).to_have_value("First and second")
    expect(page.get_by_label("Message to the builder")).to_have_value("Unsent")


def test_the_page_follows_the_colour_scheme_and_fits_a_phone(builder, page):
    open_agent(builder, page, label="W" * 24, description="word" * 29, instructions="[" + "long" * 40 + "]")
    lightness = "getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]"
    light = int(page.evaluate(lightness))
    page.emulate_media(color_scheme="dark")
    assert int(page.evaluate(lightness)) < 60 < 200 < light
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("[document.documentElement, main].every(box => box.scrollWidth <= box.clientWidth)")


def test_an_agent_that_is_broken_or_deleted_elsewhere_is_explained_and_the_edits_stay(builder, page):
    key = open_agent(builder, page)
    page.get_by_label("Instructions").fill("Worth keeping")
    settings = builder.app.sandbox.home / "agents" / key / "agent.toml"
    valid_settings = settings.read_text()
    settings.write_text("label = ")
    expect(page.locator("#agent-status")).to_contain_text("correct that file")
    settings.write_text(valid_settings)
    expect(page.get_by_label("Instructions")).to_be_visible()
    settings.unlink()
    expect(page.locator("#agent-status")).to_contain_text("there is no agent")
    for label in ("Label", "Description"):
        page.get_by_label(label).fill("Phoenix")
    page.keyboard.press("Enter")
    expect_saved(page)
    assert builder.get_agent("phoenix").agent["instructions"] == "Worth keeping"
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("heading", name="Describe an agent")).to_be_visible()
    assert not settings.parent.with_name("phoenix").exists()
