"""HTTP requests go through httpx2, subprocesses through `core/subprocesses.py`, and tmux through `services/tmux.py`."""

import re
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[3] / "devkit"
SOURCES = {
    str(path.relative_to(PACKAGE)): path.read_text()
    for path in PACKAGE.rglob("*.py")
    if not path.is_relative_to(PACKAGE / "auth/adapters")  # the app's interpreter runs these
}
OTHER_HTTP_CLIENT = (
    r"(?m)^ *(lazy )?(import|from) (http\.client|urllib\.request|urllib3|requests|httpx)\b"
    r"|from (http|urllib) import .*\b(client|request)\b|\baiohttp\.(ClientSession|request)\b"
    r"|from aiohttp import .*\bClientSession\b"
)


@pytest.mark.parametrize(
    ("pattern", "allowed_files"),
    [
        pytest.param(OTHER_HTTP_CLIENT, set(), id="http"),
        pytest.param(r"\b(import|from) libtmux\b", {"services/tmux.py"}, id="tmux"),
        # The database's launcher is a program of its own, whose subprocesses run as another user.
        pytest.param(r"\bsubprocess\.(run|call|check_\w+)\(", {"services/database_server.py"}, id="subprocess"),
    ],
)
def test_only_the_allowed_files_use_a_library_directly(pattern, allowed_files):
    assert {name for name, source in SOURCES.items() if re.search(pattern, source)} == allowed_files
