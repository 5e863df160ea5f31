from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import devkit
from devkit.browser.executable import find_browser
from devkit.browser.options import Site, parse_artifact_name, parse_viewport, resolve_url
from devkit.core.errors import MachineError, UsageError


@given(st.text() | st.text("./\\a \0\n"))
def test_a_name_is_refused_or_stays_in_the_directory(name):
    try:
        file = Path("/artifacts", f"{parse_artifact_name(name)}.png")
    except UsageError as error:
        assert error.code == "bad-name"
    else:
        assert file.resolve().parent == Path("/artifacts")


@pytest.mark.parametrize("text", ["800x600", " 800 X 600 ", "800×600"])
def test_a_viewport_may_be_typed_loosely(text):
    assert parse_viewport(text).name == "800x600"


@pytest.mark.parametrize(("text", "suggestion"), [("mobil", "mobile"), ("800", "800x720"), ("0x99999", "50x8000")])
def test_a_wrong_viewport_names_the_nearest(text, suggestion):
    with pytest.raises(UsageError, match=f"the nearest is {suggestion}"):
        parse_viewport(text)


@pytest.mark.parametrize(
    ("target", "url"),
    [
        ("orders?at=10:30", "http://localhost:2000/orders?at=10:30"),
        ("//example.test/a", "http://localhost:2000/example.test/a"),
        ("/go?to=http://a", "http://localhost:2000/go?to=http://a"),
        ("localhost:3000/a", "http://localhost:3000/a"),
        ("https://example.test", "https://example.test"),
    ],
)
def test_a_path_or_url_is_resolved(target, url):
    assert resolve_url("http://localhost:2000", target) == url


@pytest.mark.parametrize("target", ["file:///a.html", "javascript:1", "http://", "http://a:b/", "/a\nb"])
def test_only_http_urls_are_opened(target):
    with pytest.raises(UsageError, match="neither a path"):
        resolve_url("http://localhost:2000", target)


def test_a_site_owns_its_ports_on_loopback_only():
    site = Site("", frozenset({2000}))
    assert all(map(site.owns_url, ["http://localhost:2000/", "ws://a.localhost:2000", "https://[::1]:2000"]))
    assert not any(map(site.owns_url, ["http://localhost:2001", "http://notlocalhost:2000", "data:,", "http://a:b"]))


def test_the_browser_is_the_chosen_one_then_the_lightest_on_path_then_playwrights(tmp_path):
    env = {"PATH": str(tmp_path), "HOME": str(tmp_path), "PLAYWRIGHT_BROWSERS_PATH": str(tmp_path)}
    with pytest.raises(MachineError, match="install"):
        find_browser(env)
    for name in ("chromium-1200/chrome-linux/chrome", "google-chrome", "chromium", "chromium-headless-shell"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch(0o755)
        assert find_browser(env) == str(tmp_path / name)
    assert find_browser({**env, "DEVKIT_BROWSER": "google-chrome"}) == str(tmp_path / "google-chrome")
    with pytest.raises(MachineError, match="DEVKIT_BROWSER"):
        find_browser({**env, "DEVKIT_BROWSER": str(tmp_path / "none")})


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"name": "../outside"}, "bad-name"),
        ({"viewport": "phone"}, "bad-viewport"),
        ({"scheme": "drak"}, "bad-scheme"),
        ({"timeout": float("nan")}, "bad-timeout"),
        ({"selector": " "}, "bad-selector"),
        ({"user": ""}, "bad-usage"),
        ({"viewport": [f"{100 + n}x100" for n in range(201)]}, "too-many-shots"),
    ],
)
def test_wrong_options_are_refused_before_anything_starts(tmp_path, options, code):
    with pytest.raises(devkit.UsageError) as raised:
        devkit.shot(cwd=tmp_path, **options)
    assert raised.value.code == code
