import json
import shutil

import pytest

from devkit.core.errors import UsageError
from devkit.project import Project
from tests.support.repositories import write_files

WEB = '[services.web]\ncommand = "run"\n'


def load_project(tmp_path, files, cwd="."):
    return Project.load(write_files(tmp_path / "app", {".git/HEAD": "", **files}) / cwd)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (WEB + 'helth = "/"', "devkit.toml: services.web: unknown key 'helth'; the nearest is 'health'"),
        ("Port = 1\n" + WEB, "unknown key 'Port'; the nearest is 'port'"),
        ('command = "run"', "put a line `[services.web]` above it"),
        (WEB + 'secrets = ["A"]', "move secrets above the first table"),
        (WEB + 'needs = "db"', "services.web.needs: Expected `array`, got `str`"),
        (WEB + 'needs = ["wbe"]', "unknown service 'wbe'; the nearest is 'web'"),
        (WEB + 'needs = ["web"]', "these wait for each other: web -> web"),
        (WEB + 'health = "healthz"', "is not a path"),
        (WEB + 'health = { log = "(" }', "not a regular expression"),
        (WEB + 'env = { A = "${services.web.ulr}" }', "'ulr'; the nearest is 'url'"),
        (WEB + "[dev.checks.a]\nfix = 'x'", "dev.checks.a: needs a command"),
        ('[services.db]\nkind = "mysql"', "'mysql' is not one of postgres, redis"),
        (WEB.replace("run", "npm\xa0start"), "no-break space"),
        ("[services.web]", "needs a command"),
        ('[services.browser]\ncommand = "run"', "cannot be a name"),
        ("[services.web", "not valid TOML"),
        (WEB + '[dev]\nlogin = "rails"', "dev.login: 'rails' is not one of django, flask, starlette, authjs, app"),
        ("", "has 0 services"),
    ],
)
def test_a_bad_config_names_the_file_the_key_and_the_fix(tmp_path, content, message):
    with pytest.raises(UsageError) as raised:
        load_project(tmp_path, {"devkit.toml": content})
    assert message in str(raised.value)


def test_keywords_may_have_any_case(tmp_path):
    config = load_project(tmp_path, {"devkit.toml": WEB + 'health = "TCP"\n[services.db]\nkind = "Postgres "'}).config
    assert (config.services["web"].health, config.services["db"].kind) == ("tcp", "postgres")


def build_dev_package(script):
    return json.dumps({"scripts": {"dev": script}})


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"devkit.toml": "\ufeff" + WEB.replace("\n", "\r\n"), "Procfile": "web: other"}, "run"),
        ({"Procfile.dev": "\ufeff# dev\r\n\r\n web :  a:b \r\n", "Procfile": "web: other"}, "a:b"),
        ({"package.json": build_dev_package("vite")}, "npm run dev -- --port $PORT"),
        ({"package.json": build_dev_package("tsc && astro dev"), "pnpm-lock.yaml": ""}, "pnpm run dev --port $PORT"),
        ({"package.json": build_dev_package("concurrently 'vite --host' api"), "yarn.lock": ""}, "yarn run dev"),
        (
            {"package.json": "{}", "manage.py": "", "venv/bin/python": ""},
            "venv/bin/python manage.py runserver 127.0.0.1:$PORT",
        ),
        ({"package.json": build_dev_package("cross-env A='a b' ng serve")}, "npm run dev -- --port $PORT"),
        ({"package.json": build_dev_package("astro dev --port=4000")}, "npm run dev"),
        ({"package.json": build_dev_package("concurrently 'tsc && vite --host'")}, "npm run dev"),
        ({"package.json": build_dev_package("(cd client && vite --host)")}, "npm run dev"),
        ({"manage.py": "", "pdm.lock": ""}, "pdm run python manage.py runserver 127.0.0.1:$PORT"),
        ({".claude/launch.json": '// mine\n{"configurations": [{"program": "//a.js", /* b */},],}'}, "node //a.js"),
    ],
)
def test_reads_each_kind_of_config_source(tmp_path, files, command):
    assert load_project(tmp_path, files).config.services["web"].command == command


def test_django_in_a_subdirectory_uses_the_virtualenv_above_it(tmp_path):
    config = load_project(tmp_path, {"src/manage.py": "", ".venv/bin/python": ""}, "src").config
    assert config.services["web"].command.startswith("../.venv/bin/python manage.py")


def test_every_directory_of_a_monorepo_gives_the_same_root(tmp_path):
    files = {"package.json": build_dev_package("turbo dev"), "apps/web/package.json": build_dev_package("vite")}
    assert load_project(tmp_path, files, "apps/web").root == tmp_path / "app"


@pytest.mark.parametrize(
    ("procfile", "files", "expected_source"),
    [
        ("web: migrate && serve", {"package.json": build_dev_package("vite")}, "package.json"),
        (
            "web: node dist/main.js >/dev/null\nworker: node job.js",
            {"package.json": build_dev_package("vite")},
            "package.json",
        ),
        ("web: python manage.py migrate && gunicorn app.wsgi", {"manage.py": ""}, "manage.py"),
        (
            "web: gunicorn app.wsgi",
            {"manage.py": "", "package.json": build_dev_package("tailwindcss --watch")},
            "manage.py",
        ),
        ("web: npm start", {".claude/launch.json": '{"configurations": [{"program": "a.js"}]}'}, ".claude/launch.json"),
        ("web: npm run dev\nworker: node job.js", {"package.json": build_dev_package("node app.js")}, "Procfile"),
        ("web: python manage.py runserver $PORT", {"manage.py": ""}, "Procfile"),
        ("web: bundle exec puma", {"package.json": build_dev_package("tailwindcss --watch")}, "Procfile"),
        ("web: pdm run gunicorn app.wsgi", {"manage.py": "", "package.json": build_dev_package("vite")}, "manage.py"),
        ("web: node app.js", {}, "Procfile"),
    ],
)
def test_production_procfile_yields_to_a_development_command(tmp_path, procfile, files, expected_source):
    assert load_project(tmp_path, {"Procfile": procfile, **files}).config_source == expected_source


@pytest.mark.parametrize("kind", ["worktree", "nested worktree", "copy"])
def test_absolute_paths_in_launch_json_name_this_checkout(sandbox, kind):
    main = sandbox.checkout({"site/index.js": "", ".gitignore": ".venv", ".venv/bin/python": ""}, name="main é")
    other = sandbox.checkout({".claude/launch.json": '{"configurations": [{"name": "api"}]}'}, name="main é-api")
    launch = {
        "runtimeExecutable": f"{main.root}/.venv/bin/python",
        "args": [f"--entry={main.root}/site/index.js", str(other.root)],
        "cwd": f"{main.root}/site",
        "env": {"DB": f"sqlite:///{main.root}/db"},
    }
    main.write(".claude/launch.json", json.dumps({"configurations": [launch]}))
    root = main.root / ".claude/worktrees/feature" if kind == "nested worktree" else sandbox.directory / "feature"
    if kind == "copy":
        shutil.copytree(main.root, root, ignore=shutil.ignore_patterns(".venv"))
    else:
        main.git("add", ".")
        main.git("commit", "-m", "app")
        main.git("worktree", "add", str(root))
        main.write(".claude/launch.json", "{}")
    web = Project.load(root).config.services["web"]
    assert web.command == f"""'{main.root}/.venv/bin/python' --entry="$DEVKIT_CHECKOUT"/site/index.js '{other.root}'"""
    assert (web.cwd, web.env) == ("site", {"DB": "sqlite:///${DEVKIT_CHECKOUT}/db"})
