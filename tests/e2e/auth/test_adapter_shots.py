"""`shot --as` with the adapters that devkit ships."""

import sqlite3
import venv
from contextlib import closing

import psutil
import pytest

from devkit.core.processes import RUN_MARKER_VARIABLE
from tests.support.cookie_client import ADMIN, LOGIN_APPS
from tests.support.database_mock import REMOTE_HOST, DatabaseMock
from tests.support.sandbox import REPO, is_alive, wait_until

FLASK_SCRIPT = (LOGIN_APPS / "flask_script.py.txt").read_text()
PUBLIC_APP = """
import os, sqlite3, time
from flask import Flask, request, session

app = Flask(__name__)
app.secret_key = "fixed"

def login(row):
    session["user_id"] = row["id"]

@app.get("/")
def home():
    if "user_id" in session and os.path.exists("revoke"):
        os.remove("revoke")
        session.clear()
        session["notice"] = "timed out"
    row = sqlite3.connect("app.db").execute("select email from users where id = ?", [session.get("user_id")]).fetchone()
    return f"<title>{row[0] if row else 'nobody'}</title><h1>Rendered at {time.time()}</h1>"
"""


@pytest.fixture(scope="module")
def shop(shared_sandbox):
    return shared_sandbox.checkout(copy=REPO / "examples/django", name="shop")


def test_a_shot_can_step_up_and_the_next_one_is_not_elevated(shop):
    for path, lands_on in (("/__dev/sudo?returnTo=/payouts", "/payouts"), ("/payouts", "/confirm")):
        (shot,) = shop.json("shot", path, "--as", ADMIN, status=None)["shots"]
        assert shot["url"].endswith(lands_on)


def test_an_expired_session_is_renewed_on_a_public_page(shop):
    shop.run("shot", "--as", ADMIN)
    with closing(sqlite3.connect(shop.root / "db.sqlite3")) as database, database:
        database.execute("update django_session set expire_date = '2000-01-01'")
    before = len(shop.log())
    shop.run("shot", "--as", ADMIN)
    wait_until(lambda: shop.log()[before:].rpartition("shop: rendered")[2].startswith(f" / for {ADMIN}"))


def test_a_shot_is_refused_while_the_database_is_on_another_machine(shop):
    config = (shop.root / "devkit.toml").read_text()
    with DatabaseMock() as mock:
        database = {"ENGINE": "django.db.backends.postgresql", "NAME": "app", "HOST": REMOTE_HOST, "PORT": mock.port}
        shop.write("remote.py", f"from shop.settings import *\nDATABASES['default'] = {database}")
        shop.write("devkit.toml", config + '\n[dev.login_options]\napp = "remote"')
        try:
            assert shop.json("shot", "--as", ADMIN, status=2)["error"]["code"] == "remote-database"
        finally:
            shop.write("devkit.toml", config)
        assert not mock.was_connected()


def test_of_two_apps_a_shot_signs_in_to_the_one_it_targets_and_options_choose_otherwise(shared_sandbox):
    config = "".join(
        f'[services.{name}]\ncwd = "{name}"\ncommand = "python shop.py $PORT"\n' for name in ("web", "staff")
    )
    files = {
        f"{name}/shop.py": FLASK_SCRIPT.replace("KEY", repr(name)).replace("admin", name) for name in ("web", "staff")
    }
    app = shared_sandbox.checkout({"devkit.toml": config, **files})
    for path in ("/", "/?guest", "/?guest"):
        app.run("shot", path, "--service", "staff", "--as", "staff@example.test")
    assert app.log().count("signed in as") == 1

    def run_preflight(options, status):
        app.write("devkit.toml", f"{config}[dev.login_options]\n{options}")
        return app.run("preflight", "--as", "staff@example.test", status=status).stdout

    run_preflight('service = "staff"\npython = "python3"', 0)
    assert "'env/bin/python', which is no program" in run_preflight('python = "env/bin/python"', 1)
    venv.create(app.root / "env", symlinks=True)
    assert "env/bin/python has no flask" in run_preflight('python = "env/bin/python"', 1)


def test_a_changing_public_page_reuses_the_session_until_the_app_loses_it(shared_sandbox):
    config = '[services.web]\ncommand = "flask run --port $PORT"\n'
    app = shared_sandbox.checkout({"devkit.toml": config, "app.py": PUBLIC_APP}, name="public")

    def reset_database(user_id):
        (app.root / "app.db").unlink(missing_ok=True)
        with closing(sqlite3.connect(app.root / "app.db")) as database:
            database.execute(f"create table users as select {user_id} as id, '{ADMIN}' as email")

    def take_shot():
        return app.json("shot", "--as", ADMIN)["shots"][0]["title"], app.log().count("signed in as")

    reset_database(1)
    assert [take_shot(), take_shot()] == [(ADMIN, 1)] * 2
    reset_database(2)
    assert take_shot() == (ADMIN, 2)
    app.write("revoke", "")
    assert take_shot() == (ADMIN, 3)

    def list_verifiers():
        daemon = psutil.Process(app.json("status")["own"]["devkit"]["pid"])
        return [child for child in daemon.children() if child.cmdline()[-1:] == ["flask"]]

    (verifier,) = list_verifiers()
    app.run("shot", env={"DEVKIT_BROWSER_IDLE": "1"})
    wait_until(lambda: not is_alive(verifier.pid))


@pytest.mark.parametrize("is_daemon_killed", [False, True])
def test_the_verifier_ends_with_its_daemon(shop, is_daemon_killed):
    shop.run("shot", "--as", ADMIN)
    daemon = psutil.Process(shop.json("status")["own"]["devkit"]["pid"])
    (verifier,) = [child for child in daemon.children() if child.cmdline()[-1:] == ["django"]]
    assert verifier.environ()[RUN_MARKER_VARIABLE] == daemon.environ()[RUN_MARKER_VARIABLE]
    if is_daemon_killed:
        daemon.kill()
    else:
        shop.run("stop", "devkit")
    wait_until(lambda: not is_alive(verifier.pid))
