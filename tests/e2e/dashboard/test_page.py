import os
import signal

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from devkit.browser.executable import build_launch_options
from devkit.core.log import writer
from tests.support.cookie_client import ADMIN, MEMBER
from tests.support.dashboard_app import start_dashboard_app

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def app(shared_sandbox):
    return start_dashboard_app(shared_sandbox)


@pytest.fixture(scope="module")
def browser(shared_sandbox):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(**build_launch_options(shared_sandbox.env))


@pytest.fixture
def page(browser, app):
    with browser.new_context() as context:
        page, errors = context.new_page(), []
        page.on("pageerror", errors.append)
        page.on("request", lambda request: request.url.startswith(f"{app.url}/__dev") or errors.append(request.url))
        page.goto(f"{app.url}/__dev")
        yield page
        assert errors == []


def test_the_log_is_live_filtered_and_stays_text(page, app):
    for tag, text in (("web", "listening"), ("browser", f"error: {MARKUP}"), ("<i>tag", "all is well")):
        writer.append_lines(app.root / ".amp/in/server.log", tag, text, str)
    visible_lines = page.locator("#lines div:visible span")
    expect(page.get_by_role("log")).to_contain_text("all is well")
    page.get_by_role("button", name="Errors only").click()
    expect(visible_lines).to_have_text([f"error: {MARKUP}"])
    page.get_by_role("button", name="Errors only").click()
    page.get_by_role("button", name="<i>tag").click()
    expect(visible_lines).to_have_text(["all is well"])
    page.get_by_label("Filter the log").fill("absent")
    expect(visible_lines).to_have_count(0)
    assert page.locator("#lines img, #lines i, #lines span *").count() == 0


def test_one_click_signs_in_and_another_signs_out(page, app):
    page.get_by_label("Page to land on").fill("/index.html")
    with page.expect_popup() as opened:
        page.get_by_role("link", name=MEMBER).click()
    tab = opened.value
    tab.wait_for_url(f"{app.url}/index.html")
    assert tab.evaluate("[localStorage.who, document.cookie]") == [MEMBER, "sid=1"]
    page.get_by_role("link", name="Sign out").click()
    page.wait_for_function("() => !localStorage.who && !document.cookie")


def test_a_refused_sign_in_offers_the_known_users_and_shows_the_name_as_text(page, app):
    page.goto(f"{app.url}/__dev/log-me-in/nobody{MARKUP}?returnTo=/__dev")
    expect(page.get_by_role("heading")).to_have_text(f"no user nobody{MARKUP}")
    page.get_by_role("link", name=ADMIN).click()
    page.wait_for_url(f"{app.url}/__dev")
    assert page.evaluate("localStorage.who") == ADMIN


def test_checks_services_and_screenshots_follow_the_project(page, app):
    expect(page.get_by_role("region", name="Checks")).to_contain_text("touch paid")
    app.write("paid", "")
    page.get_by_role("button", name="Run again").click()
    expect(page.get_by_role("status")).to_have_text("Ready")

    (app.root / ".amp/in/artifacts").mkdir(exist_ok=True)
    Image.new("RGB", (64, 36)).save(app.root / ".amp/in/artifacts/orders.png")
    page.wait_for_function("() => document.querySelector('#artifacts img')?.naturalWidth === 64")

    os.kill(app.json("status")["services"]["web"]["pid"], signal.SIGKILL)
    expect(page.get_by_role("status")).to_have_text("web down")
    app.run("ensure")
    expect(page.get_by_role("status")).to_have_text("Ready")


def test_it_is_light_or_dark_and_fits_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    expect(page.get_by_role("link", name=ADMIN)).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    for scheme, color in (("light", "rgb(244, 245, 248)"), ("dark", "rgb(16, 18, 24)")):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("body")).to_have_css("background-color", color)


def test_the_log_follows_until_one_scrolls_up(page, app):
    def append_lines(word):
        writer.append_lines(app.root / ".amp/in/server.log", "web", "\n".join(f"{word} {n}" for n in range(200)), str)
        expect(page.get_by_role("log")).to_contain_text(f"{word} 199")
        return page.get_by_text(f"{word} 199")

    last = append_lines("first")
    page.set_viewport_size({"width": 1200, "height": 500})
    expect(last).to_be_in_viewport()
    page.get_by_text("first 20", exact=True).scroll_into_view_if_needed()
    expect(page.get_by_role("button", name="Jump to the latest")).to_be_visible()
    expect(last := append_lines("second")).not_to_be_in_viewport()
    page.get_by_role("button", name="Jump to the latest").click()
    expect(last).to_be_in_viewport()
