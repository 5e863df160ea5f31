import subprocess

import pytest

import devkit
from devkit.provision import resume
from tests.support.repositories import STATIC
from tests.support.sandbox import is_alive, wait_until

THREE_SERVICES = """
[services.web]
command = "until [ ! -e slow ]; do sleep 0.05; done; exec python3 -m http.server $PORT --bind 127.0.0.1"
[services.worker]
command = "sleep 300"
[services.stopped]
command = "sleep 300"
"""


def test_brings_back_what_was_running_and_the_script_does_not_wait_for_it(sandbox):
    app = sandbox.checkout({"devkit.toml": THREE_SERVICES})
    devkit.init(cwd=app.root)
    url = devkit.ensure(cwd=app.root).url
    devkit.stop("stopped", cwd=app.root)
    sandbox.kill_all()
    result = app.json("resume")
    assert (result["script"], result["url"], list(result["services"])) == ("ran", url, ["web", "worker"])
    assert all(each["action"] != "reused" and is_alive(each["pid"]) for each in result["services"].values())

    sandbox.kill_all()
    slow = app.write("slow", "")
    output = subprocess.check_output([app.root / ".agents/resume"], env=app.environment(), text=True, cwd="/")
    assert "still starting web, worker" in output
    slow.unlink()
    wait_until(lambda: devkit.status(cwd=app.root).services["web"].state == "healthy")
    assert devkit.status(cwd=app.root).services["stopped"].state == "stopped"


def test_a_slow_script_is_left_to_finish(sandbox, monkeypatch):
    monkeypatch.setattr(resume, "SCRIPT_WAIT_SECONDS", 0.1)
    script = "#!/bin/sh\nuntil [ -e go ]; do sleep 0.05; done; touch finished\n"
    app = sandbox.checkout(STATIC | {".agents/resume": script})
    (app.root / ".agents/resume").chmod(0o755)
    assert devkit.resume(cwd=app.root).script == "running"
    app.write("go", "")
    wait_until((app.root / "finished").exists)


def test_a_failing_script_is_reported_and_the_services_still_come_back(sandbox):
    app = sandbox.checkout(STATIC | {".agents/resume": "#!/bin/sh\ndevkit resume; echo the cause; exit 4\n"})
    devkit.ensure(cwd=app.root)
    sandbox.kill_all()
    with pytest.raises(devkit.ProjectError, match=r"status 4:\s+the cause"):
        devkit.resume(cwd=app.root)
    assert devkit.status(cwd=app.root).services["web"].state == "healthy"
