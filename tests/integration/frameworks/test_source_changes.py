"""A server with no reloader is restarted after its source changes, and nothing else is."""

import os
import sys

import pytest

import devkit
from devkit.project import Project
from devkit.services.ensure import ensure_services
from tests.support import starters
from tests.support.sandbox import wait_until
from tests.support.service_projects import create_project, fetch_text, format_service_table

NODE_SERVER = """
const fs = require('fs'), text = require('./lib/text.js'), page = fs.readFileSync('page.html');
require('http').createServer((request, response) => {
  fs.writeFileSync('db.json', JSON.stringify([Math.random()]));
  response.end(`${text} ${page}`);
}).listen(process.env.PORT);
"""
NODE_FILES = {"server.js": NODE_SERVER, "lib/text.js": "module.exports = 'one'", "page.html": "a", "db.json": "[]"}


def test_a_server_with_no_reloader_is_restarted_only_for_source_that_it_could_load(sandbox):
    files = {**NODE_FILES, "package.json": '{"scripts": {"dev": "node server.js"}}', ".gitignore": "coverage/"}
    app = sandbox.checkout(files)
    url = app.json("ensure")["url"]
    assert fetch_text(url) == "one a"

    for path in ("README.md", "docs/guide.md", "coverage/index.html", "tests/a.js", "lib/text.test.js", "tool.py"):
        app.write(path, "edited")
    os.utime(app.root / "server.js")
    assert app.json("ensure")["services"]["web"]["action"] == "reused"

    app.write("lib/text.js", "module.exports = 'two'")
    app.write("page.html", "b")
    assert app.json("status")["services"]["web"]["state"] == "stale"
    assert app.json("ensure", "--no-restart", status=1)["error"]["code"] == "restart-needed"
    web = app.json("ensure")["services"]["web"]
    assert (web["action"], web["reason"]) == ("restarted", "source changed: lib/text.js, page.html")
    assert fetch_text(url) == "two b"
    assert app.json("ensure")["services"]["web"]["action"] == "reused"


def test_a_build_that_runs_before_the_server_counts_once(sandbox):
    command = "mkdir -p dist && cp -r src/. dist && cd dist && node server.js"
    files = {f"src/{path}": text for path, text in NODE_FILES.items()}
    app = create_project(sandbox, format_service_table(command=command), files={**files, ".gitignore": "dist/"})
    url = devkit.ensure(cwd=app.root).url
    assert devkit.ensure(cwd=app.root).services["web"].action == "reused"
    app.write("src/page.html", "b")
    assert devkit.ensure(cwd=app.root).services["web"].action == "restarted"
    assert fetch_text(url) == "one b"


def test_a_worker_behind_a_launcher_is_restarted_and_reload_true_is_not(sandbox):
    worker = format_service_table("worker", command=f"sleep 0.5; {sys.executable} worker.py", health={"log": "working"})
    files = {**NODE_FILES, "worker.py": "import time; print('working'); time.sleep(600)"}
    app = create_project(sandbox, format_service_table(command="node server.js", reload=True), worker, files=files)
    devkit.ensure(cwd=app.root)
    app.write("worker.py", files["worker.py"] + " # edited")
    app.write("page.html", "b")
    outcomes = devkit.ensure(cwd=app.root).services
    assert (outcomes["web"].action, outcomes["worker"].action) == ("reused", "restarted")


def test_a_page_is_loaded_only_after_the_reloader_has_noticed_an_edit(sandbox):
    source = "import flask\napp = flask.Flask(__name__)\napp.get('/')(lambda: 'one')\n"
    app = create_project(
        sandbox, format_service_table(command="flask run --debug --port $PORT"), files={"app.py": source}
    )
    url = devkit.ensure(cwd=app.root).url
    assert fetch_text(url) == "one"
    app.write("app.py", source.replace("one", "two"))
    assert ensure_services(Project.load(app.root), allow_5xx=True).services["web"].action == "reused"
    assert fetch_text(url) == "two"


@pytest.mark.parametrize("starter", ["vite", "django"])
def test_an_edit_under_a_real_dev_server_restarts_nothing(sandbox, starter):
    app = starters.checkout(sandbox, starter)
    devkit.ensure(cwd=app.root)
    edited = app.root / ("src/App.tsx" if starter == "vite" else "starter/urls.py")
    edited.write_text(edited.read_text() + "\n")
    assert ensure_services(Project.load(app.root), allow_5xx=True).services["web"].action == "reused"


def test_a_page_is_loaded_only_after_django_has_dropped_an_edited_template_from_its_cache(sandbox):
    settings = (
        "SECRET_KEY, DEBUG, ROOT_URLCONF = 'key', True, 'urls'\n"
        "TEMPLATES = [{'BACKEND': 'django.template.backends.django.DjangoTemplates', 'DIRS': ['templates']}]\n"
    )
    urls = (
        "from django import shortcuts, urls\n"
        "urlpatterns = [urls.path('', lambda request: shortcuts.render(request, 'index.html'))]\n"
    )
    service = format_service_table(command=f"{sys.executable} -m django runserver --settings settings $PORT")
    files = {"settings.py": settings, "urls.py": urls, "templates/index.html": "initial"}
    app = create_project(sandbox, service, files=files)
    url = ensure_services(Project.load(app.root), allow_5xx=True).url

    def is_template_watched():
        app.write("templates/index.html", "one")
        return fetch_text(url) == "one"

    wait_until(is_template_watched)
    app.write("templates/index.html", "two")
    assert ensure_services(Project.load(app.root), allow_5xx=True).services["web"].action == "reused"
    assert fetch_text(url) == "two"
