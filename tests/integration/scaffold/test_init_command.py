"""`devkit init` on the command line."""

import os
import subprocess

from tests.support.repositories import VITE, snapshot_files


def test_writes_everything_once_and_nothing_the_second_time(sandbox):
    app = sandbox.checkout(VITE | {"src/a.js": ""})
    app.run("init", "--for", "all", cwd="src")
    for name in (".agents/setup", ".agents/resume", ".agents/skills/dev-server/ensure-dev-server.sh"):
        assert os.access(app.root / name, os.X_OK)
        subprocess.run(["bash", "-n", app.root / name], check=True)
    instructions = (app.root / "AGENTS.md").read_text()
    for fact in ("npm run dev", "npm run test", ".amp/in/server.log", ".amp/dev-ports.json", ".amp/in/artifacts/"):
        assert fact in instructions
    assert app.git("check-ignore", ".env.local", ".amp/in/x", ".amp/dev-ports.json", "node_modules/x").count("\n") == 4
    assert (app.root / ".claude/skills/dev-server/SKILL.md").is_file()
    app.write("package-lock.json", "{}")
    before = snapshot_files(app.root)
    assert "nothing to change" in app.run("init", "--for", "all").stdout
    assert snapshot_files(app.root) == before
