"""The daemon outlives the command that started it, and what that command gave it."""

import json
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from tests.support.service_projects import create_project

STATIC_SERVER = '[services.web]\ncommand = "python -m http.server $PORT --bind 127.0.0.1"'
PAGES = {"index.html": "<!doctype html><title>Orders</title><h1>Orders</h1><p>Three orders are open.</p>"}


def create_virtualenv(path):
    """It imports devkit and its libraries from the virtualenv of this test run."""
    venv.create(path, symlinks=True, clear=True)
    site_packages = Path(sysconfig.get_path("purelib", vars={"base": str(path)}))
    (site_packages / "shared.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n")


def run_ensure_from(virtualenv, app):
    command = [virtualenv / "bin" / Path(sys.executable).name, "-m", "devkit", "--json", "ensure"]
    return json.loads(subprocess.check_output(command, cwd=app.root, env=app.environment(), timeout=120))


def test_the_next_command_replaces_a_daemon_whose_virtualenv_was_rebuilt_or_moved(sandbox, tmp_path):
    app = create_project(sandbox, STATIC_SERVER, files=PAGES)
    create_virtualenv(virtualenv := tmp_path / "venv")
    run_ensure_from(virtualenv, app)
    assert not any("restarted" in note for note in app.json("ensure")["notes"])

    create_virtualenv(virtualenv)
    assert f"installation changed: {virtualenv}/pyvenv.cfg" in " ".join(run_ensure_from(virtualenv, app)["notes"])

    virtualenv.rename(tmp_path / "moved")
    result = app.json("ensure")
    assert f"installation changed: {virtualenv}/bin" in " ".join(result["notes"])
    assert result["services"]["web"]["action"] == "reused"
    assert not any("restarted" in note for note in app.json("ensure")["notes"])
