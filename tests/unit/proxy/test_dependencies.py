import tomllib
from importlib.metadata import version

from packaging.requirements import Requirement
from packaging.version import Version

from tests.support.sandbox import REPO


def test_the_aiohttp_range_is_the_tested_release_and_its_later_patches():
    """The proxy subclasses aiohttp's protocol classes, whose private attributes differ between releases."""
    dependencies = tomllib.loads((REPO / "pyproject.toml").read_text())["project"]["dependencies"]
    [requirement] = [each for each in map(Requirement, dependencies) if each.name == "aiohttp"]
    tested = Version(version("aiohttp"))
    assert requirement.specifier == f">={tested},<{tested.major}.{tested.minor + 1}"
