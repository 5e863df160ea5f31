import pytest

from tests.corpus import CONFIG


@pytest.fixture(scope="module")
def app(shared_sandbox):
    """A checkout that serves the corpus pages."""
    return shared_sandbox.checkout({"devkit.toml": CONFIG})
