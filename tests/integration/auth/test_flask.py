import sysconfig
import venv

from tests.support.cookie_client import ADMIN, LOGIN_APPS, CookieClient
from tests.support.verified_session import VerifiedSession

SCRIPT = (LOGIN_APPS / "flask_script.py.txt").read_text()
CONFIG = '[services.web]\ncommand = "python shop.py"\n'


def test_a_factory_in_a_subdirectory_with_its_own_virtualenv_and_strong_protection(sandbox):
    app = sandbox.checkout(copy=LOGIN_APPS / "flask_factory")
    venv.create(app.root / "backend/env", symlinks=True)
    (packages,) = app.root.glob("backend/env/lib/*/site-packages")
    (packages / "frameworks.pth").write_text(sysconfig.get_path("purelib"))
    (packages / "only_in_the_virtualenv.py").write_text("SECRET = 'kept in a package'")

    client = CookieClient.connect(app)
    client.sign_in("writer299@example.test")
    assert client.get_json("/") == {"user": "writer299@example.test"}
    assert client.get_json("/__dev/log-me-in/nobody@example.test", 404)["users"][0] == "writer0@example.test"
    client.get("/__dev/log-me-out", 302)
    client.get("/", 401)
    with VerifiedSession(app, "writer0@example.test") as session:
        assert session.is_valid()
        (app.root / "backend/blog.db").unlink()
        assert not session.is_valid()


def test_a_script_that_serves_as_it_is_imported_and_keeps_users_in_a_dict(sandbox):
    app = sandbox.checkout({"devkit.toml": CONFIG, "shop.py": SCRIPT.replace("KEY", "'fixed'")})
    client = CookieClient.connect(app)
    client.sign_in(ADMIN)
    assert client.get("/", 200).text == ADMIN

    app.write("shop.py", SCRIPT.replace("KEY", "secrets.token_hex()"))
    assert "a new secret key each time" in client.get_json(f"/__dev/log-me-in/{ADMIN}", 400)["error"]["message"]


MADE_IN_MAIN = """
import os, sqlite3
from flask import Flask, session

def create_app(key):
    app = Flask(__name__)
    app.secret_key = key

    @app.post("/login")
    def login():
        author = sqlite3.connect("blog.db").execute("select * from authors").fetchone()
        session["user_id"] = author["id"]

    app.get("/")(lambda: dict(session))
    return app

if __name__ == "__main__":
    with sqlite3.connect("blog.db") as made:  # would fail if it ran twice
        made.execute("create table authors as select 7 as id, 'admin@example.test' as email, '' as password_hash")
    from string import digits
    key = digits * 3
    create_app(key).run(port=int(os.environ["PORT"]))
"""


def test_a_factory_that_gets_its_arguments_in_the_main_block_and_users_in_a_table_of_another_name(sandbox):
    app = sandbox.checkout({"devkit.toml": CONFIG, "shop.py": MADE_IN_MAIN})
    client = CookieClient.connect(app)
    client.sign_in(ADMIN)
    assert client.get_json("/") == {"user_id": 7}

    app.write("shop.py", MADE_IN_MAIN.replace("key = digits * 3", "for key in digits: pass"))
    assert "create_app needs arguments" in client.get_json(f"/__dev/log-me-in/{ADMIN}", 400)["error"]["message"]


def test_a_verifier_is_stale_once_its_secret_file_changes_and_is_not_kept_beside_a_thread(sandbox):
    source = SCRIPT.replace("KEY", "open('secret').read()")
    app = sandbox.checkout({"devkit.toml": CONFIG, "shop.py": source, "secret": "first"})
    CookieClient.connect(app)
    with VerifiedSession(app, ADMIN) as session:
        assert session.is_valid()
        app.write("secret", "second")
        assert not session.verifier.is_current()
    app.write("shop.py", "import threading; threading.Thread(target=threading.Event().wait).start()\n" + source)
    with VerifiedSession(app, ADMIN) as session:
        assert session.query.cookie and session.verifier.initial_identity is None
