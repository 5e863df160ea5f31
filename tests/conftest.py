"""Every test gets its own devkit home, tmux server and ports, and leaves no process behind."""

import os
import signal

import pytest
from hypothesis import settings

from tests.support.macos.package import build_package
from tests.support.sandbox import Sandbox

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")
# A shell starts a background job with SIGINT ignored, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--macos", action="store_true", help="run the tests that use `sandbox` on the macOS stand-in")


def pytest_collection_modifyitems(config, items):
    if config.getoption("macos"):  # the stand-in changes nothing for the other tests
        config.hook.pytest_deselected(items=[item for item in items if "sandbox" not in item.fixturenames])
        items[:] = [item for item in items if "sandbox" in item.fixturenames]


@pytest.fixture(scope="session")
def macos_python_path(tmp_path_factory):
    return build_package(tmp_path_factory.mktemp("macos"))


@pytest.fixture
def is_macos(request):
    """Whether `sandbox` runs the macOS stand-in. Parametrize `is_macos` to choose for one test.

    The stand-in is not loaded in this process, so such a test must use the command line and not the Python API.
    """
    return request.config.getoption("macos")


@pytest.fixture
def sandbox(request, tmp_path, monkeypatch, is_macos):
    """Also points this process at the sandbox, so the Python API and the CLI see the same state."""
    with Sandbox(tmp_path, request.getfixturevalue("macos_python_path") if is_macos else None) as created:
        for key in set(os.environ) - set(created.env) - {"PYTEST_CURRENT_TEST"}:
            monkeypatch.delenv(key)
        for key, value in created.env.items():
            monkeypatch.setenv(key, value)
        yield created


@pytest.fixture(scope="module")
def shared_sandbox(tmp_path_factory):
    """For tests that can share servers and a browser. For the Python API, use `with checkout.acting():`."""
    with Sandbox(tmp_path_factory.mktemp("machine")) as created:
        yield created
