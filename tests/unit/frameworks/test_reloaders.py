"""Reloaders are recognised by their arguments and their log lines."""

import pytest

from devkit.core.log.reader import Line
from devkit.services import reloaders
from devkit.services.reloaders import ProcessInfo
from devkit.services.service_output import has_reloader_crash


@pytest.mark.parametrize(
    ("argv", "expected"),
    [
        (["node", "/app/node_modules/.bin/vite", "--port", "1"], "live"),
        (["node", "/app/node_modules/vite/bin/vite.js"], "live"),
        (["node", "/app/node_modules/.bin/vite", "preview"], None),
        (["node", "/app/node_modules/.bin/next", "dev", "--port", "1"], "live"),
        (["node", "/app/node_modules/.bin/next", "start"], None),
        (["ng serve --port 1 (app)", "", ""], "live"),
        (["python3", "-m", "http.server"], "live"),
        (["node", "--watch", "server.js"], "restart"),
        (["node", "/app/node_modules/.bin/nodemon", "--exec", "tsx server.ts"], "restart"),
        (["node", "/app/node_modules/.bin/tsx", "watch", "server.ts"], "restart"),
        (["python", ".venv/bin/uvicorn", "main:app", "--reload"], "restart"),
        (["python", "manage.py", "runserver"], "restart"),
        (["python", "manage.py", "runserver", "--noreload"], None),
        (["python", ".venv/bin/gunicorn", "app:app"], None),
        (["node", "server.js"], None),
        (["node", "/app/node_modules/.bin/concurrently", "tailwindcss --watch", "node server.js"], None),
        (["sh", "-c", "tsc --watch & node server.js"], None),
    ],
)
def test_a_reloader_is_recognised_by_its_arguments(argv, expected):
    assert reloaders.get_reload_mode(ProcessInfo(1, 0, argv)) == expected


def test_an_installed_program_loads_no_source():
    redis = ProcessInfo(1, 0, ["redis-server *:6379"], "/usr/bin/redis-server")
    assert reloaders.get_runtime(redis, "/app", ["npm run redis"]) is None
    compiled = ProcessInfo(1, 0, ["/cache/exe/main"], "/cache/exe/main")
    assert reloaders.get_runtime(compiled, "/app", ["go run ."]) == "other"
    assert reloaders.get_runtime(compiled._replace(is_built_by_run=True), "/app", ["make run"]) == "other"


def test_a_reloader_is_recognised_by_a_variable_of_its_child_or_by_its_log_line():
    tree = {2: ProcessInfo(2, 1, ["python"], env={"WERKZEUG_RUN_MAIN": "true"}), 4: ProcessInfo(4, 3, ["python"])}
    assert reloaders.list_announced_reloaders(tree, ["INFO: Started reloader process [7] using StatReload"]) == {1, 7}


def test_a_crash_counts_only_until_the_reloader_logs_again():
    crash = Line("2020-01-01T00:00:00.000Z", "web", "[nodemon] app crashed - waiting for file changes")
    assert has_reloader_crash([crash])
    assert not has_reloader_crash([Line(crash.time, "web", "Node.js v20.1.0, connecting")])
    assert not has_reloader_crash([crash, Line("2020-01-01T00:00:05.000Z", "web", "[nodemon] restarting")])
