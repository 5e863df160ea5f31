"""pytest fixtures for the ensured servers and a signed-in Playwright page.

pytest loads this file in every project that has devkit installed, so it imports the rest only inside a fixture.
Lazy imports would not do: pytest reads every attribute of a plugin, and evaluates each fixture's annotations.
"""
# ruff: noqa: PLC0415

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from playwright.sync_api import Page
    from pluggy import Result

    from devkit.pytest_plugin.browser import TestBrowser
    from devkit.pytest_plugin.pages import TestPages
    from devkit.services.results import EnsureResult

_OPTIONS = ("user", "viewport", "scheme", "allow_errors")
_FAILURE_TYPES = (Exception, pytest.fail.Exception)
_PAGES_BY_TEST: dict[pytest.Item, TestPages] = {}


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("devkit_root", "the project's directory, if it is not pytest's rootdir", default="")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "devkit(user=EMAIL or None, viewport='mobile', scheme='dark', allow_errors=False): how devkit_page is set up",
    )


@pytest.hookimpl(hookwrapper=True)  # the older form, which every pytest that might load this file accepts
def pytest_runtest_call(item: pytest.Item) -> Generator[None, Result[None]]:
    """Here, and not in a fixture's teardown, so that pytest counts a browser error as the test's failure."""
    outcome = yield
    if not (pages := _PAGES_BY_TEST.get(item)):
        return
    if isinstance(outcome.exception, _FAILURE_TYPES):
        item.add_report_section(
            "call", "devkit", "\n".join([*pages.list_uncaught_errors(), pages.save_failure_report()])
        )
    elif not outcome.exception and (errors := pages.list_uncaught_errors()):
        outcome.force_exception(pytest.fail.Exception("\n".join([*errors, pages.save_failure_report()]), pytrace=False))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None, Result[None]]:
    """A fixture that fails on its page, such as one that fills in a form, gets a report too."""
    outcome = yield
    if (
        (pages := _PAGES_BY_TEST.get(item))
        and pages.list_open_pages()
        and isinstance(outcome.exception, _FAILURE_TYPES)
    ):
        item.add_report_section(
            "setup", "devkit", "\n".join([*pages.list_uncaught_errors(), pages.save_failure_report()])
        )


def _read_marker_options(item: pytest.Item) -> dict[str, object]:
    """The options of every `devkit` marker above a test; the closest wins."""
    from devkit.core.errors import find_closest_match

    options: dict[str, object] = {}
    for marker in reversed(list(item.iter_markers("devkit"))):
        options |= dict(zip(["user"], marker.args, strict=False)) | dict(marker.kwargs)
    for name in options.keys() - _OPTIONS:
        pytest.fail(
            f"the devkit marker has no option {name}; the nearest is {find_closest_match(name, _OPTIONS)}",
            pytrace=False,
        )
    return options


def _call_or_fail[T](call: Callable[[], T]) -> T:
    """A `DevkitError` from `call` states its cause and fix, so it fails the test without a traceback."""
    from devkit.core.errors import DevkitError

    try:
        return call()
    except DevkitError as error:
        message = str(error)
    pytest.fail(message, pytrace=False)


@pytest.fixture(scope="session")
def devkit_server(pytestconfig: pytest.Config) -> EnsureResult:
    """The project's services, ensured: `.url`, and `.services[NAME].url`. They keep running after the tests."""
    from devkit.project import Project
    from devkit.services.ensure import ensure_services

    return _call_or_fail(
        lambda: ensure_services(Project.load(pytestconfig.rootpath / pytestconfig.getini("devkit_root")))
    )


@pytest.fixture(scope="session")
def _devkit_browser(request: pytest.FixtureRequest, devkit_server: EnsureResult) -> Iterator[TestBrowser]:
    from devkit.browser.options import Site
    from devkit.project import Project
    from devkit.pytest_plugin.browser import TestBrowser

    project = Project.load(request.config.rootpath / request.config.getini("devkit_root"))
    # A thread can hold one Playwright, so if any test uses pytest-playwright's, it is shared.
    uses_pytest_playwright = any("playwright" in getattr(item, "fixturenames", ()) for item in request.session.items)
    shared = request.getfixturevalue("playwright") if uses_pytest_playwright else None
    site = Site(devkit_server.url or "", frozenset(devkit_server.ports))
    browser = _call_or_fail(lambda: TestBrowser(project, site, shared))
    yield browser
    browser.close()


@pytest.fixture
def devkit_new_page(request: pytest.FixtureRequest, _devkit_browser: TestBrowser) -> Iterator[Callable[..., Page]]:
    """Makes further pages, each with its own cookies: `devkit_new_page(user=None, viewport=None, scheme="light")`."""
    allow_errors = bool(_read_marker_options(request.node).get("allow_errors"))
    with _devkit_browser.open_test_pages(request.node.name, allow_errors) as pages:
        _PAGES_BY_TEST[request.node] = pages
        yield lambda *args, **options: _call_or_fail(lambda: pages.open_page(*args, **options))
        del _PAGES_BY_TEST[request.node]


@pytest.fixture
def devkit_page(
    request: pytest.FixtureRequest, _devkit_browser: TestBrowser, devkit_new_page: Callable[..., Page]
) -> Page:
    """A Playwright page on which `goto("/orders")` reaches the app, signed in as the first of `dev.users`."""
    options = {"user": _devkit_browser.default_user} | _read_marker_options(request.node)
    options.pop("allow_errors", None)
    return devkit_new_page(**options)
