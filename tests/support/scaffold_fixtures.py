"""Import `sandbox` into a conftest.py whose tests must not use the real home directory."""

import pytest

from tests.support.repositories import use_private_home


@pytest.fixture
def sandbox(sandbox, monkeypatch, tmp_path):
    sandbox.user_home = use_private_home(sandbox, monkeypatch, tmp_path / "home")
    return sandbox
