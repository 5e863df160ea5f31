"""Generated steps against a second server on loopback, which must receive no connection."""

import json
import shlex
import socket
import sys
from functools import partial

import pytest

import devkit
from devkit.api.provision import provision_data
from tests.support.repositories import build_package_json
from tests.support.service_projects import create_project, format_service_table

PASSWORD = "other-s3cret"
MANAGE = """
import os, sys
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")
from django.core.management import execute_from_command_line
execute_from_command_line(sys.argv)
"""
SETTINGS = """
import os
from urllib.parse import urlsplit
from dotenv import load_dotenv
SECRET_KEY = "x"
INSTALLED_APPS = ["django.contrib.contenttypes", "shop"]
def configure(text, **more):
    url = urlsplit(text)
    parts = dict(NAME=url.path[1:], USER=url.username, PASSWORD=url.password, HOST=url.hostname, PORT=url.port)
    return {"default": {"ENGINE": "django.db.backends.postgresql", **parts, **more}}
load_dotenv()
"""
SEED = """
import os, psycopg
from django.core.management import BaseCommand
class Command(BaseCommand):
    def handle(self, **options):
        psycopg.connect(os.environ["POSTGRES_URL"]).close()
"""
PYTHON = shlex.quote(sys.executable)
GENERATED_PREPARE = f"(test -x {PYTHON} || python3 -m venv .venv) && {PYTHON} manage.py migrate --noinput"


class OtherServer:
    def __init__(self, listener):
        self.listener = listener
        self.port = listener.getsockname()[1]
        self.url = f"postgresql://me:{PASSWORD}@127.0.0.1:{self.port}/app"

    def has_connection(self):
        self.listener.setblocking(False)
        try:
            self.listener.accept()[0].close()
        except BlockingIOError:
            return False
        return True

    def assert_refused(self, app, operation=devkit.ensure):
        error = catch_project_error(app, operation)
        assert error.code == "unmanaged-database", error
        assert f"127.0.0.1:{self.port}" in error.message
        assert PASSWORD not in f"{error.message}{error.fix}{error.details}{app.log()}"
        assert not self.has_connection()
        return error


def catch_project_error(app, operation):
    with pytest.raises(devkit.ProjectError) as raised:
        operation(cwd=app.root)
    return raised.value


@pytest.fixture
def other_server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield OtherServer(listener)


def test_django_reaches_only_the_managed_database(sandbox, other_server):
    url = other_server.url
    steps = {"prepare": GENERATED_PREPARE, "watch": ["*/migrations/*.py"], "seed": f"{PYTHON} manage.py seed"}
    files = {"manage.py": MANAGE, "shop/management/commands/seed.py": SEED}
    app = create_project(sandbox, format_service_table("db", kind="postgres", **steps), files=files)
    app.write(".env", f"POSTGRES_URL={url}\nDATABASE_URL={url}\n")
    for settings in (
        "load_dotenv(override=True); DATABASES = configure(os.environ['DATABASE_URL'])",
        f"DATABASES = configure({url!r})",
        f"DATABASES = configure(os.environ['DATABASE_URL'], PORT='', OPTIONS={{'port': {other_server.port}}})",
        "DATABASES = configure(os.environ['POSTGRES_URL'])",
    ):
        app.write("settings.py", SETTINGS + settings)
        error = other_server.assert_refused(app)
    assert 'POSTGRES_URL = "${services.db.url}"' in error.fix
    other_server.assert_refused(app, provision_data)
    app.write("settings.py", SETTINGS + "DATABASES = configure(os.environ['DATABASE_URL'])")
    assert "the seed command" in other_server.assert_refused(app, partial(devkit.reset, "db")).message

    app.write(
        "devkit.toml", format_service_table("db", kind="postgres", env={"POSTGRES_URL": "${services.db.url}"}, **steps)
    )
    assert "ran seed of db" in devkit.ensure(cwd=app.root).notes
    query = 'psql "$DATABASE_URL" -Atc "select count(*) from django_migrations"'
    assert app.run("exec", "--", "sh", "-c", query).stdout.strip() == "2"

    # A migration that ran before the guard existed is checked once.
    record_file = next(sandbox.home.glob("checkouts/*/databases/db.postgres/steps.json"))
    record = json.loads(record_file.read_text())
    del record["guarded"]
    record_file.write_text(json.dumps(record))
    assert "ran prepare of db" in devkit.ensure(cwd=app.root).notes
    assert "ran prepare of db" not in devkit.ensure(cwd=app.root).notes


def test_sqlite_must_be_in_the_checkout_and_a_handwritten_step_is_not_guarded(sandbox, other_server):
    generated = format_service_table(prepare=GENERATED_PREPARE, watch=["*/migrations/*.py"])
    app = create_project(sandbox, generated, files={"manage.py": MANAGE, "shop/__init__.py": ""})
    sqlite_settings = SETTINGS + "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': %r}}"
    app.write("settings.py", sqlite_settings % "../shared.sqlite3")
    assert "shared.sqlite3" in catch_project_error(app, provision_data).message
    assert not (sandbox.directory / "shared.sqlite3").exists()
    app.write("settings.py", sqlite_settings % "db.sqlite3")
    provision_data(cwd=app.root)
    assert (app.root / "db.sqlite3").stat().st_size

    app.write(
        "settings.py", SETTINGS + f"DATABASES = configure({other_server.url!r}, OPTIONS={{'connect_timeout': 1}})"
    )
    app.write("shop/migrations/__init__.py", "")
    other_server.assert_refused(app, provision_data)
    app.write("devkit.toml", format_service_table(prepare=f"{PYTHON} manage.py migrate --noinput"))
    assert catch_project_error(app, provision_data).code == "prepare-failed"
    assert other_server.has_connection()


def test_a_package_script_reaches_only_the_managed_database(sandbox, other_server):
    app = create_project(sandbox, format_service_table("db", kind="postgres", prepare="npm run db:migrate"))
    app.write(".env", f"DIRECT_URL={other_server.url}\n")
    connect = "const url = new URL(process.env.%s); require('net').connect(url.port, url.hostname).end();"
    app.write("managed.js", connect % "DATABASE_URL")
    app.write("direct.js", "process.loadEnvFile();" + connect % "DIRECT_URL")
    app.write("parts.js", f"new (require('net').Socket)().connect({{host: '127.0.0.1', port: {other_server.port}}})")
    app.write("engine.js", "process.loadEnvFile(); require('child_process').spawn('psql', [process.env.DIRECT_URL])")
    for script in ("node direct.js || true", "node parts.js", "node engine.js", ". ./.env && psql $DIRECT_URL"):
        app.write("package.json", build_package_json({"db:migrate": script}))
        other_server.assert_refused(app)
    app.write("package.json", build_package_json({"db:migrate": "node managed.js"}))
    assert "ran prepare of db" in devkit.ensure(cwd=app.root).notes


def test_an_install_script_cannot_migrate_another_database(sandbox, other_server):
    manifest = build_package_json({"dev": "node server.js", "postinstall": f"psql {other_server.url}"})
    app = sandbox.checkout({"package.json": manifest})
    devkit.init(cwd=app.root)
    error = app.json("provision", "data", status=1, env={"npm_config_audit": "false"})["error"]
    assert error["code"] == "unmanaged-database" and not other_server.has_connection()

    header = (app.root / ".agents/setup").read_text().partition("set -euo")[0]
    app.write(".agents/setup", f"{header}npm install --no-audit\n")
    app.write(".env", f"DATABASE_URL={other_server.url}\n")
    app.write(
        "migrate.js", f"process.loadEnvFile(); require('net').connect({other_server.port}, '127.0.0.1', process.exit)"
    )
    app.write("package.json", build_package_json({"postinstall": "npm run migrate", "migrate": "node migrate.js"}))
    other_server.assert_refused(app, devkit.setup)
    app.write(".agents/setup", f"{header}npm run migrate\n")
    devkit.setup(cwd=app.root)
    assert other_server.has_connection()
