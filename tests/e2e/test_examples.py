"""The Django example is exercised in tests/auth/."""

import shutil

from tests.support.sandbox import REPO


def test_the_react_example_installs_itself_renders_and_logs(sandbox):
    local = shutil.ignore_patterns("node_modules", ".amp", ".env.local")
    shutil.copytree(REPO / "examples/react", sandbox.directory / "app", ignore=local)
    app = sandbox.checkout()
    app.run("shot", "--strict")
    assert "tasks: rendered 5 tasks {done: 2} (src/App.jsx:" in app.log()
