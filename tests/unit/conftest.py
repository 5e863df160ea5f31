"""Unit tests start no browser, tmux server or daemon."""

import pytest


@pytest.fixture(autouse=True)
def no_browser(monkeypatch):
    monkeypatch.setenv("DEVKIT_BROWSER", "/unit-tests-have-no-browser")
