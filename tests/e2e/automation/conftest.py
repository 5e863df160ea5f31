import pytest

from devkit.api.automation import browse
from devkit.core.errors import DevkitError
from tests.support.sandbox import REPO, Sandbox


@pytest.fixture(scope="package")
def shop(tmp_path_factory):
    """One server, daemon and browser for the whole package."""
    with Sandbox(tmp_path_factory.mktemp("shop")) as sandbox:
        yield sandbox.checkout(copy=REPO / "tests/support/shop")


@pytest.fixture
def run_step(shop):
    def run_in_shop(line, **options):
        with shop.acting():
            return browse(line, **options)

    return run_in_shop


@pytest.fixture
def get_error(run_step):
    """Runs a step that must raise, and returns the error."""

    def run_failing_step(line, **options):
        with pytest.raises(DevkitError) as raised:
            run_step(line, **options)
        return raised.value

    return run_failing_step
