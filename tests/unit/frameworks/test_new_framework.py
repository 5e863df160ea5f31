"""Registering one descriptor teaches every part of devkit a new framework."""

import re
import tomllib

import msgspec
import pytest

import devkit
from devkit.browser.tracebacks import format_traceback, select_traceback
from devkit.core.log.reader import Line
from devkit.frameworks import registry
from devkit.project import Project
from devkit.services.reloaders import ProcessInfo, get_reload_mode
from devkit.services.service_output import has_reloader_crash
from tests.support.repositories import build_package_json
from tests.support.sample_framework import ACME_FILES, register_acme
from tests.support.service_environment import get_environment

NPM_FILES = {"package.json": build_package_json({"dev": "acme serve"}, ["@acme/kit"])}


def test_zero_config_detection(sandbox, monkeypatch):
    entry_app, npm_app = sandbox.checkout(ACME_FILES, "entry"), sandbox.checkout(NPM_FILES, "npm")
    with pytest.raises(devkit.UsageError, match="is not in a project"):
        Project.load(entry_app.root)
    register_acme(monkeypatch)
    assert Project.load(entry_app.root).config.services["web"].command == "python3 bin/acme.py serve $PORT"
    assert Project.load(npm_app.root).config.services["web"].command == "npm run dev -- --listen $PORT"


@pytest.mark.parametrize("files", [ACME_FILES, NPM_FILES], ids=["entry-file", "npm-package"])
def test_init_names_the_framework(sandbox, monkeypatch, files):
    register_acme(monkeypatch)
    assert [app.stack for app in devkit.init(cwd=sandbox.checkout(files).root, dry_run=True).apps] == ["Acme"]


def test_init_writes_the_commands_and_the_login_adapter(sandbox, monkeypatch):
    register_acme(monkeypatch)
    root = sandbox.checkout(ACME_FILES).root
    devkit.init(cwd=root)
    web = tomllib.loads((root / "devkit.toml").read_text())["services"]["web"]
    assert web["command"] == ".venv/bin/python bin/acme.py serve $PORT"
    assert web["prepare"].endswith("pip install -q acme && .venv/bin/python bin/acme.py upgrade")
    assert Project.load(root).config.dev.login == "acme"


def test_environment(sandbox, monkeypatch):
    app = sandbox.checkout({**NPM_FILES, ".env.local": "KEY=value"})
    assert get_environment(app)["KEY"] == "value"
    register_acme(monkeypatch)
    env = get_environment(app)
    assert env["ACME_PLAIN_LOG"] == "1" and "KEY" not in env


def test_reload_detection_and_log_parsing(monkeypatch):
    log = """\
ERROR while serving /orders
    at list (/app/orders.js:1:1)
    at route (/opt/acme/router.js:2:2)
ERROR while serving /users
    at list (/app/users.js:3:3)
acme: app exited"""
    lines = [Line("2020-01-01T00:00:00.000Z", "web", text) for text in log.splitlines()]
    process = ProcessInfo(1, 0, ["python3", "bin/acme.py", "serve"])

    def parse_log():
        return get_reload_mode(process), has_reloader_crash(lines), format_traceback(select_traceback(lines, "/orders"))

    reload_mode, has_crashed, traceback = parse_log()
    assert (reload_mode, has_crashed) == (None, False) and "/orders" not in traceback
    register_acme(monkeypatch)
    assert parse_log() == ("restart", True, "ERROR while serving /orders\n    at list (/app/orders.js:1:1)")


@pytest.mark.parametrize("framework", registry.FRAMEWORKS, ids=lambda framework: framework.name)
def test_every_pattern_compiles_inside_a_group(framework):
    """Patterns are compiled on first use, so nothing else would find an invalid one that is seldom used."""

    def list_patterns(part):
        if isinstance(part, tuple):
            return [pattern for item in part for pattern in list_patterns(item)]
        fields = msgspec.structs.asdict(part) if isinstance(part, msgspec.Struct) else {}
        own = [value for name, value in fields.items() if name.endswith("_pattern") or part is framework.logs]
        return own + list_patterns(tuple(fields.values())) if fields else []

    for pattern in filter(None, list_patterns(framework)):
        assert not re.fullmatch(registry.join_patterns([pattern]), ""), pattern
