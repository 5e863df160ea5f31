"""Sign-in is refused, before any connection, while the app's database is on another machine."""

import itertools
import json

import pytest

from devkit.auth.database_evidence import DatabaseEvidence, DatabaseReference
from devkit.auth.database_policy import require_local_database
from devkit.auth.login import ClientInfo, CommandLogin
from devkit.core.errors import DevkitError, UsageError
from devkit.project import Project
from devkit.project.database_url import Endpoint
from tests.support.cookie_client import ADMIN, LOGIN_APPS, CookieClient
from tests.support.database_mock import REMOTE_HOST, DatabaseMock
from tests.support.sandbox import wait_until

PASSWORD = "hunter2-hunter2"
URL = f"postgresql://app:{PASSWORD}@db.invalid/app"
WEB = '[services.web]\ncommand = "python -m http.server --bind 127.0.0.1 $PORT"\n'
REPLY = '{"cookies": {"sid": "1"}}'
ORIGIN = ClientInfo("http://localhost")
_checkout_numbers = itertools.count()


@pytest.fixture
def mock():
    with DatabaseMock() as database:
        yield database


def create_checkout(sandbox, files):
    return sandbox.checkout(files, name=f"app{next(_checkout_numbers)}", git=False)


def sign_in(app, email=ADMIN):
    with app.acting():
        return CommandLogin(Project.load()).sign_in(email, ORIGIN)


def assert_refused(action, host=REMOTE_HOST):
    with pytest.raises(UsageError) as raised:
        action()
    assert raised.value.code == "remote-database"
    assert host in raised.value.message and f'database_hosts = ["{host}"]' in raised.value.fix
    assert PASSWORD not in str(raised.value)


@pytest.fixture(scope="module")
def portal(shared_sandbox):
    app = shared_sandbox.checkout(copy=LOGIN_APPS / "django_custom", name="portal")
    app.write(".env", f"DATABASE_URL={URL}\n")  # which its settings do not read
    app.run("ensure")
    return app


def use_django_settings(portal, mock, settings, allowed_hosts=()):
    """Only the adapter loads `settings`, so every connection to `mock` is the adapter's."""
    database = {"ENGINE": "django.db.backends.postgresql", "NAME": "app", "PASSWORD": PASSWORD, "PORT": mock.port}
    module = f"settings{next(_checkout_numbers)}"
    header = f"from portal.local import *\nHOST, PORT, POSTGRES = {REMOTE_HOST!r}, {mock.port}, {database!r}\n"
    portal.write(f"server/{module}.py", header + settings)
    dev = f'[dev]\ndatabase_hosts = {json.dumps(allowed_hosts)}\nlogin_options.app = "{module}"'
    portal.write("devkit.toml", (LOGIN_APPS / "django_custom/devkit.toml").read_text() + dev)


REMOTE_DEFAULT = 'DATABASES = {"default": {**POSTGRES, "HOST": HOST}}'


@pytest.mark.parametrize(
    "settings",
    [
        'DATABASES["sessions"] = {**POSTGRES, "OPTIONS": {"host": HOST}}',
        'os.environ["PGHOST"] = HOST\nDATABASES = {"default": POSTGRES}',
        'SESSION_ENGINE = "django.contrib.sessions.backends.cache"\nCACHES = {"default": '
        '{"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": f"redis://:p@{HOST}:{PORT}/1"}}',
    ],
    ids=["second-alias", "libpq-variable", "session-cache"],
)
def test_django_settings_are_checked(portal, mock, settings):
    use_django_settings(portal, mock, settings)
    assert_refused(lambda: sign_in(portal))
    assert not mock.was_connected()


def test_an_unused_variable_does_not_refuse_django(portal, mock):
    use_django_settings(portal, mock, "")
    assert "portal" in sign_in(portal, "owner@example.test").cookies


def test_every_entry_point_refuses_until_the_host_is_allowed(portal, mock):
    use_django_settings(portal, mock, REMOTE_DEFAULT)
    client = CookieClient.connect(portal)
    wait_until(lambda: REMOTE_HOST in client.get_json("/__dev/users")["hint"])
    for endpoint in (f"log-me-in/{ADMIN}", "sudo", "log-me-out"):
        assert json.loads(client.get(f"/__dev/{endpoint}").text)["error"]["code"] == "remote-database"
    assert f"database is on {REMOTE_HOST}" in portal.run("preflight", "--as", ADMIN, status=1).stdout
    assert not mock.was_connected()

    use_django_settings(portal, mock, REMOTE_DEFAULT, [REMOTE_HOST])
    with pytest.raises(DevkitError, match="database is not ready"):
        sign_in(portal)
    assert mock.was_connected()


FLASK_APP = """
import flask, sqlalchemy
app = flask.Flask(__name__)
app.secret_key = "fixed"
app.get("/")(lambda: "home")
engine = sqlalchemy.create_engine("postgresql+psycopg://app:hunter2-hunter2@" + ADDRESS + "/app")
"""
STARLETTE_APP = """
import os, socket
from starlette.applications import Starlette
from starlette.middleware.sessions import SessionMiddleware
app = SessionMiddleware(Starlette(), secret_key="fixed")
def login(request, user):
    request.session["user_id"] = user.email
def find_user(email):
    try:
        socket.create_connection(ADDRESS.split(":")).close()
    except OSError:
        return None
"""


def test_a_flask_apps_engine_is_checked(shared_sandbox, mock):
    config = '[services.web]\ncommand = "flask run --port $PORT"\n[dev.login_options]\naccounts."a@b.test" = { id = 1 }'
    source = f'ADDRESS = "{REMOTE_HOST}:{mock.port}"' + FLASK_APP
    app = create_checkout(shared_sandbox, {"devkit.toml": config, "app.py": source})
    app.run("ensure")
    assert_refused(lambda: sign_in(app, "a@b.test"))
    assert not mock.was_connected()
    app.run("stop")


def test_a_starlette_app_with_no_engine(shared_sandbox, mock):
    config = '[services.web]\ncommand = "uvicorn main:app --port $PORT"\nhealth = "tcp"\n'
    source = f'ADDRESS = "{REMOTE_HOST}:{mock.port}"' + STARLETTE_APP
    app = create_checkout(shared_sandbox, {"devkit.toml": config, "main.py": source, ".env": f"DATABASE_URL={URL}"})
    app.run("ensure")
    assert sign_in(app).cookies
    app.write("main.py", source + 'def lifespan(app):\n    return os.environ["DATABASE_URL"]\n')
    assert_refused(lambda: sign_in(app), "db.invalid")
    app.write("devkit.toml", config + '[dev.login_options]\nfind_user = "main:find_user"')
    app.write("main.py", source)
    assert_refused(lambda: sign_in(app))
    assert not mock.was_connected()
    app.run("stop")


# No variable or URL names the host, so only the connection attempt reveals it.
LOGIN_SCRIPTS = {
    "psycopg.py": "import psycopg\ntry: psycopg.connect(host=host, port=port)\nexcept BaseException: pass",
    "asyncio.py": "import asyncio\nasyncio.run(asyncio.open_connection(host, port))",
    "socket.py": "import socket\nsocket.socket().connect((host, port))",
    "node.cjs": 'require("net").connect(port, host).on("error", () => {}).end()',
}


@pytest.mark.parametrize("name", LOGIN_SCRIPTS)
def test_a_login_commands_connection_is_intercepted(shared_sandbox, mock, name):
    program = "python" if name.endswith(".py") else "node"
    script = f'host = "{REMOTE_HOST}"; port = {mock.port}\n{LOGIN_SCRIPTS[name]}'
    config = WEB + f'[dev]\nlogin = {{ command = "{program} login_{name}; cat reply.json" }}\n'
    files = {"devkit.toml": config, f"login_{name}": script, "reply.json": REPLY}
    files[".env.production"] = f"ANYTHING=mysql://other.invalid:{mock.port}/app"  # makes the port a database port
    app = create_checkout(shared_sandbox, files)
    assert_refused(lambda: sign_in(app))
    assert not mock.was_connected()
    app.write("devkit.toml", config + f'database_hosts = ["{REMOTE_HOST}"]')
    assert sign_in(app).cookies
    assert mock.was_connected()


def test_a_login_command_keeps_its_own_sitecustomize(shared_sandbox):
    config = WEB + "[dev]\nlogin = { command = \"python -c ''\" }"
    app = create_checkout(shared_sandbox, {"devkit.toml": config, "own/sitecustomize.py": f"print({REPLY!r})"})
    with app.acting({"PYTHONPATH": "own"}):
        assert CommandLogin(Project.load()).sign_in(ADMIN, ORIGIN).cookies


def test_a_login_command_does_not_run_when_the_environment_names_a_remote_database(shared_sandbox):
    config = WEB + '[dev]\nlogin = { command = "touch ran" }'
    app = create_checkout(shared_sandbox, {"devkit.toml": config, ".env.local": f"DATABASE_URL={URL}"})
    assert_refused(lambda: sign_in(app), "db.invalid")
    assert not (app.root / "ran").exists()


def test_an_apps_own_endpoints_are_not_called(shared_sandbox):
    config = WEB.replace("python", "DATABASE_URL=$(cat url) python") + '[dev]\nlogin = "app"'
    app = create_checkout(shared_sandbox, {"devkit.toml": config, "url": URL})
    client = CookieClient.connect(app)
    assert "db.invalid" in app.run("preflight", "--as", ADMIN, status=1).stdout
    assert client.get_json(f"/__dev/log-me-in/{ADMIN}", 403)["error"]["code"] == "remote-database"
    assert "log-me-in" not in app.log()
    app.run("stop")


def check_evidence(sandbox, files, dev=""):
    with create_checkout(sandbox, {"devkit.toml": f"{WEB}[dev]\n{dev}", **files}).acting():
        require_local_database(Project.load())


LOCAL_OVERRIDE = {".env": f"DATABASE_URL={URL}", ".env.local": "DATABASE_URL=postgres://localhost/app"}


@pytest.mark.parametrize(
    "files",
    [
        {".env": f"\ufeffexport STORE='{URL}'\r\n", "src/server/lib/db/index.ts": "connect(process.env.STORE)"},
        {".env": "DB_HOST=db.invalid", "config/database.php": "'host' => env('DB_HOST')"},
        {".env": f"MAIN_DSN={URL}", "settings.py": "class Settings(BaseSettings):\n    main_dsn: str"},
        {".env": "SUPABASE_URL=https://db.invalid", "db.js": "createClient(process.env.SUPABASE_URL)"},
        {"db.js": f'new Pool({{ connectionString: "{URL}" }})'},
        {".env.shared": f"DATABASE_URL={URL}", "app.py": 'load_dotenv(".env.shared")'},
        {**LOCAL_OVERRIDE, "app.py": "load_dotenv(override=True)"},
    ],
)
def test_a_used_remote_database_is_refused(shared_sandbox, files):
    assert_refused(lambda: check_evidence(shared_sandbox, files), "db.invalid")
    check_evidence(shared_sandbox, files, 'database_hosts = ["*.invalid"]')


@pytest.mark.parametrize(
    "files",
    [
        LOCAL_OVERRIDE,
        {".env": f"DIRECT_URL={URL}", "prisma/schema.prisma": '  directUrl = env("DIRECT_URL")'},
        {".env": f"# DATABASE_URL={URL}", ".env.production": f"DATABASE_URL={URL}"},
        {".env": f"PROD_URL={URL}", "db.js": "// process.env.PROD_URL", "scripts/pull.js": "process.env.PROD_URL"},
        {"db.py": f'url = os.environ.get("DATABASE_URL", "{URL}")\n# url = "{URL}"'},
        {".env": "API_URL=https://api.invalid", "api.js": "fetch(process.env.API_URL)"},
        {".env": "DATABASE_URL=postgres://db/app", "compose.yml": "services:\n  db:\n    image: postgres\n"},
    ],
)
def test_an_unused_or_local_database_is_not_refused(shared_sandbox, files):
    check_evidence(shared_sandbox, files)


def test_open_connections_outweigh_variables(shared_sandbox, monkeypatch):
    def connect_to(host, is_cache=False):
        connections = [DatabaseReference(Endpoint(host, 5432), "an open connection of web", is_cache)]
        monkeypatch.setattr(DatabaseEvidence, "list_connections", lambda _: connections)

    files = {".env": f"DATABASE_URL={URL}"}
    connect_to("127.0.0.1")
    check_evidence(shared_sandbox, files)
    connect_to("127.0.0.1", is_cache=True)
    assert_refused(lambda: check_evidence(shared_sandbox, files), "db.invalid")
    connect_to("192.0.2.1")
    assert_refused(lambda: check_evidence(shared_sandbox, {}), "192.0.2.1")
    check_evidence(shared_sandbox, {}, 'database_hosts = ["192.0.2.1"]')
