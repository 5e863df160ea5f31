import json
import signal
import subprocess
import time

import pytest

import devkit
from devkit.project import Checkout
from tests.support.repositories import STATIC
from tests.support.sandbox import BIN, is_alive, wait_until

USERS = '[dev]\nlogin = "app"\nusers = ["admin@example.test"]\n'


def create_checkout(sandbox, body="", files=None):
    app = sandbox.checkout(STATIC | (files or {}))
    app.write(".agents/setup", f'#!/bin/sh\ncd "$(dirname "$0")/.."\necho run >> runs\n{body}\n').chmod(0o755)
    return app


def count_runs(app):
    return (app.root / "runs").read_text().count("run")


def wait_for_pid(file):
    return int(wait_until(lambda: file.exists() and file.read_text().strip()))


def test_is_skipped_until_something_that_matters_changes(sandbox):
    app = create_checkout(sandbox, "mkdir -p web/node_modules; echo 1 > made.lock", {"web/pnpm-lock.yaml": "1"})
    record = Checkout.discover(app.root).state_directory / "setup.json"

    def set_record_age(hours):
        record.write_text(json.dumps(json.loads(record.read_text()) | {"at": time.time() - hours * 3600}))

    assert devkit.setup(cwd=app.root).action == "ran"
    app.write("index.html", "other")
    (app.root / "web/pnpm-lock.yaml").touch()
    set_record_age(23)
    assert devkit.setup(cwd=app.root / "web").action == "skipped" and count_runs(app) == 1
    for change, reason in [
        (lambda: app.write("web/pnpm-lock.yaml", "2"), "web/pnpm-lock.yaml changed"),
        (lambda: app.write("requirements/dev.txt", "x"), "requirements/dev.txt changed"),
        (lambda: app.write(".agents/setup", (app.root / ".agents/setup").read_text() + "\n"), ".agents/setup changed"),
        ((app.root / "web/node_modules").rmdir, "web/node_modules is gone"),
        (lambda: set_record_age(25), "it last ran over 24 hours ago"),
    ]:
        change()
        assert devkit.setup(cwd=app.root).reason == reason
        assert devkit.setup(cwd=app.root).action == "skipped"
    assert devkit.setup(force=True, cwd=app.root).action == "ran" and count_runs(app) == 7


def test_a_failed_run_deletes_the_record_of_a_successful_one_and_shows_no_secret(sandbox):
    body = """echo "==> First step"; [ -e broken ] || exit 0
        echo NEW_SECRET=hunter2made >> .env.local; cat .env.local; printf "the cause"; exit 7"""
    app = create_checkout(sandbox, body, {".env.local": "API_TOKEN=hunter2hunter2\n"})
    assert "==> First step" in app.run("setup").stderr
    app.write("broken", "")
    failed = app.run("setup", "--force", status=1).stderr
    assert "error[setup-failed]" in failed and "status 7" in failed and "the cause" in failed
    log = (app.root / ".amp/in/setup.log").read_text()
    assert "API_TOKEN=***" in log and "hunter2" not in log + failed
    (app.root / "broken").unlink()
    assert devkit.setup(cwd=app.root).action == "ran"


def test_what_the_script_leaves_running_is_ended(sandbox):
    app = create_checkout(sandbox, "sleep 300 & echo $! > child\n(setsid sleep 300 & echo $! > daemon)")
    devkit.setup(cwd=app.root)
    assert not is_alive(wait_for_pid(app.root / "child")) and not is_alive(wait_for_pid(app.root / "daemon"))


def test_a_script_that_hangs_is_stopped_at_the_timeout(sandbox):
    app = create_checkout(sandbox, "echo waiting; exec sleep 300")
    with pytest.raises(devkit.ProjectError, match="setup-timeout"):
        devkit.setup(timeout=0.5, cwd=app.root)
    assert not sandbox.processes()


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_is_not_recorded_and_never_overlaps_the_next(sandbox, signal_number):
    app = create_checkout(sandbox, "[ -e pid ] || { echo $$ > pid; exec sleep 300; }")
    with app.spawn("setup") as command:
        script = wait_for_pid(app.root / "pid")
        command.send_signal(signal_number)
        command.communicate()
    assert is_alive(script) == (signal_number == signal.SIGKILL)
    assert devkit.setup(cwd=app.root).action == "ran" and not is_alive(script)


def test_two_at_once_run_the_script_once(sandbox):
    app = create_checkout(sandbox)
    with app.spawn("--json", "setup") as one, app.spawn("--json", "setup") as two:
        assert {json.loads(each.communicate()[0])["action"] for each in (one, two)} == {"ran", "skipped"}
    assert count_runs(app) == 1


@pytest.mark.parametrize("start", ["\ufeff#!/bin/sh\r\n", "#!/bin/sh\n", ""])
def test_a_script_saved_on_windows_or_without_its_mode_still_runs(sandbox, start):
    end = "\r\n" if "\r" in start else "\n"
    app = sandbox.checkout(STATIC | {".agents/setup": f'{start}echo run > "$(dirname "$0")/../runs"{end}'})
    devkit.setup(cwd=app.root)
    assert count_runs(app) == 1 and [path.name for path in (app.root / ".agents").iterdir()] == ["setup"]


@pytest.mark.parametrize(
    ("script", "expected"),
    [(None, "no-setup"), ("#!/no/such/shell\n", "bad-script"), ("#!/bin/sh\ndevkit setup\n", "setup-in-setup")],
)
def test_a_script_that_cannot_work_is_explained(sandbox, script, expected):
    app = sandbox.checkout(STATIC | ({".agents/setup": script} if script else {}))
    with pytest.raises(devkit.DevkitError, match=expected):
        devkit.setup(cwd=app.root)


def test_guidance_is_written_only_when_asked_or_on_a_disposable_machine(sandbox):
    app = create_checkout(sandbox, files={"devkit.toml": STATIC["devkit.toml"] + USERS})
    amp, codex = sandbox.user_home / ".config/amp/AGENTS.md", sandbox.user_home / ".codex/AGENTS.md"
    codex.parent.mkdir()
    codex.write_text("Mine.\n")
    with app.acting({"CI": "1"}):
        devkit.setup()
        devkit.provision_guidance()
    assert not amp.exists() and codex.read_text() == "Mine.\n"
    devkit.setup(guidance=True, cwd=app.root)
    for fact in ("`dev`", "admin@example.test", str(app.root), ".amp/in/artifacts"):
        assert fact in amp.read_text()
    assert codex.read_text() == "Mine.\n\n" + amp.read_text()
    amp.unlink()
    devkit.setup(disposable=True, cwd=app.root)
    other = sandbox.checkout(STATIC, name="other")
    for _ in range(2):
        devkit.provision_guidance(cwd=other.root)
    assert amp.read_text().count("on this machine") == 2


def test_the_generated_script_seeds_the_database_and_leaves_nothing_running(sandbox):
    database = """
[services.db]
kind = "postgres"
prepare = "psql $DATABASE_URL -c 'create table people (email text)'"
seed = "psql $DATABASE_URL -c \\"insert into people values ('admin@example.test')\\" && touch seeded"
"""
    app = sandbox.checkout(STATIC | {"devkit.toml": STATIC["devkit.toml"] + database})
    devkit.init(cwd=app.root)
    subprocess.run([app.root / ".agents/setup"], env=app.environment({"DEVKIT_DISPOSABLE": "1"}), check=True, cwd="/")
    wait_until(lambda: not sandbox.processes())
    assert (app.root / "seeded").exists() and (sandbox.user_home / ".config/amp/AGENTS.md").exists()
    assert devkit.resume(cwd=app.root).services == {}
    web = devkit.ensure("web", cwd=app.root).services["web"].pid
    devkit.provision_data(cwd=app.root)
    assert is_alive(web) and devkit.status(cwd=app.root).services["db"].state == "stopped"


def test_keys_that_only_a_person_has_do_not_fail_setup(sandbox):
    app = sandbox.checkout({"devkit.toml": 'required = ["STRIPE_KEY"]\n' + STATIC["devkit.toml"] + 'seed = "false"'})
    assert "STRIPE_KEY has no value yet" in devkit.provision_data(cwd=app.root).text()


def test_the_script_never_installs_devkit_by_name(sandbox):
    app = sandbox.checkout(STATIC)
    devkit.init(cwd=app.root)
    env = app.environment({"PATH": "/usr/bin:/bin", "DEVKIT_SOURCE": "agent-devkit"})
    done = subprocess.run([app.root / ".agents/setup"], env=env, capture_output=True, text=True)
    assert done.returncode == 3 and "set DEVKIT_SOURCE" in done.stderr


def test_the_script_finds_a_devkit_that_was_run_by_its_path(sandbox):
    app = create_checkout(sandbox, "devkit --version")
    assert (BIN / "devkit").exists() and app.json("setup", env={"PATH": "/usr/bin:/bin"})["action"] == "ran"


def test_the_tmux_server_that_a_script_happens_to_start_is_not_ended_with_it(sandbox):
    app = create_checkout(sandbox, "devkit ensure")
    devkit.setup(cwd=app.root)
    assert devkit.ensure(cwd=app.root).services["web"].action == "reused"
