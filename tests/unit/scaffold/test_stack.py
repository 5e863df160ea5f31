import json
import tomllib

import pytest

import devkit
from tests.support.repositories import DJANGO, FASTAPI, PRISMA_SCHEMA, VITE, build_package_json, prefix_paths

FLASK = "from flask import Flask\n"


def run_init(sandbox, files):
    app = sandbox.checkout(files)
    result = devkit.init(cwd=app.root)
    assert result.ok
    return tomllib.loads((app.root / "devkit.toml").read_text()), (app.root / ".agents/setup").read_text(), result


@pytest.mark.parametrize(
    ("files", "install", "tool"),
    [
        ({}, "npm install", "node"),
        ({"package-lock.json": "{}"}, "npm ci", "node"),
        ({"pnpm-lock.yaml": "lockfileVersion: '6.0'"}, "pnpm install --frozen-lockfile", "pnpm@8"),
        ({"yarn.lock": "# yarn lockfile v1"}, "yarn install --frozen-lockfile", "yarn@1"),
        ({"yarn.lock": "__metadata:\n  version: 8"}, "yarn install --immutable", "yarn@4"),
        ({"bun.lock": "{}"}, "bun install --frozen-lockfile", "bun"),
        ({"mise.toml": "[tools]\nnode = '22'"}, "npm install", "mise"),
    ],
)
def test_dependencies_come_from_the_lock_file(sandbox, files, install, tool):
    _, setup, _ = run_init(sandbox, VITE | files)
    assert install in setup
    assert tool in next(line for line in setup.splitlines() if line.startswith("devkit provision tools")).split()


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"app.py": FLASK + "app = Flask(__name__)"}, "flask --app app.py:app"),
        ({"shop/__init__.py": FLASK + "def create_app():\n  return Flask('x')"}, "--app shop/__init__.py:create_app"),
        (
            {
                "shop/__init__.py": FLASK + "def create_app(config):\n  return Flask('x')",
                "run.py": "from shop import create_app\napplication = create_app('dev')",
            },
            "--app run.py:application",
        ),
        ({"app/__init__.py": "", "app/main.py": FASTAPI["main.py"]}, "uvicorn app.main:app --reload"),
        ({"app/main.py": "from .db import x\n" + FASTAPI["main.py"]}, "uvicorn app.main:app --reload"),
        ({"src/shop/__init__.py": "", "src/shop/api.py": FASTAPI["main.py"]}, "shop.api:app --app-dir src"),
        ({"main.py": "import fastapi\ndef create_app():\n  return fastapi.FastAPI()"}, "main:create_app --factory"),
        ({"main.py": "\ufefffrom fastapi import FastAPI\r\napi: FastAPI = FastAPI(\r\n)"}, "uvicorn main:api"),
        ({"uv.lock": "", "pyproject.toml": "[project]\n", "main.py": FASTAPI["main.py"]}, "uv run --with"),
        ({"poetry.lock": ""} | DJANGO, "poetry run python manage.py runserver"),
        ({"pyproject.toml": "[project]\n[tool.pipenv.requires]", "manage.py": "django"}, "pipenv run python manage"),
        ({"pyproject.toml": "[project]\n[tool.pdm]", "manage.py": "django"}, "pdm run python manage"),
        ({"pyproject.toml": "[project]\n[tool.pdm.build]", "manage.py": "django"}, ".venv/bin/python manage"),
    ],
)
def test_finds_the_python_entry_point(sandbox, files, command):
    config, _, _ = run_init(sandbox, files)
    assert command in config["services"]["web"]["command"]


def test_a_start_script_counts_if_it_runs_a_servers_source(sandbox):
    files = {
        "shop/package.json": build_package_json({"start": "node ./bin/www"}, ["express"]),
        "built/package.json": build_package_json({"start": "node dist/main.js"}, ["express"]),
        "tool/package.json": build_package_json({"start": "node cli.js"}),
    }
    services = run_init(sandbox, files)[0]["services"]
    assert [(each["cwd"], each["command"]) for each in services.values()] == [("shop", "npm run start")]


def test_a_monorepo_gets_a_service_for_each_app_and_none_for_libraries_or_examples(sandbox):
    storybook = build_package_json({"dev": "tsc --watch", "storybook": "storybook dev -p 6006"}, ["vite", "storybook"])
    config, setup, _ = run_init(
        sandbox,
        {
            "package.json": build_package_json({"dev": "turbo dev"}, ["vite"], workspaces=["apps/*", "packages/*"]),
            "package-lock.json": "{}",
            "apps/docs/package.json": build_package_json({"dev": "astro dev"}, ["astro"]),
            "apps/web/package.json": build_package_json({"dev": "next dev"}, ["next"]),
            "packages/ui/package.json": storybook,
            "packages/lib/package.json": build_package_json({"dev": "vite build --watch"}, ["vite"]),
            **prefix_paths("services/api", FASTAPI),
            **prefix_paths("examples/basic", VITE),
            **prefix_paths("node_modules/thing", VITE),
        },
    )
    assert {name: each["cwd"] for name, each in config["services"].items()} == {
        "web": "apps/web",
        "docs": "apps/docs",
        "api": "services/api",
        "storybook": "packages/ui",
    }
    assert config["front"] == "web"
    assert config["services"]["storybook"]["command"] == "npm run storybook -- --port $PORT --ci"
    assert setup.count("npm ci") == 1


def test_directory_names_that_clash_or_are_reserved_still_give_valid_names(sandbox):
    directories = ("a/web", "b/web", "browser", "ü $(x) 'y")
    config, _, _ = run_init(sandbox, {k: v for each in directories for k, v in prefix_paths(each, VITE).items()})
    assert sorted(each["cwd"] for each in config["services"].values()) == sorted(directories)


@pytest.mark.parametrize(
    ("file", "text", "web_env", "api_port"),
    [
        ("vite.config.ts", "proxy: {'/api': 'http://localhost:8000'}", None, 8000),
        ("vite.config.ts", "process.env.API ?? 'http://127.0.0.1:8000'", {"API": "${services.api.url}"}, None),
        (".env", "VITE_API=http://localhost:8000/v1", {"VITE_API": "${services.api.url}/v1"}, None),
        (".env", "VITE_SITE=http://localhost:5173\n# OLD=http://localhost:8000", None, None),
    ],
)
def test_the_front_end_still_reaches_a_back_end_whose_address_it_names(sandbox, file, text, web_env, api_port):
    services = run_init(sandbox, prefix_paths("web", VITE | {file: text}) | prefix_paths("api", FASTAPI))[0]["services"]
    assert (services["web"].get("env"), services["api"].get("port")) == (web_env, api_port)


def test_django_with_a_database_url_gets_a_managed_postgres(sandbox):
    files = {
        "site/settings.py": "DATABASES = {'default': dj_database_url.config()}",
        "requirements.txt": "django\npsycopg",
        "shop/management/commands/seed.py": "",
        ".env.example": "SECRET_KEY=\nSTRIPE_SECRET_KEY=\n",
    }
    config, _, _ = run_init(sandbox, DJANGO | files)
    web, db = config["services"]["web"], config["services"]["db"]
    assert (db["kind"], web["needs"], config["secrets"]) == ("postgres", ["db"], ["SECRET_KEY"])
    assert "migrate" in db["prepare"] and db["seed"].endswith("seed") and "migrate" not in web["prepare"]


def test_pipenv_cannot_put_the_database_of_a_dot_env_in_place_of_the_managed_one(sandbox):
    files = {"manage.py": "django", "settings.py": "dj_database_url.config()", "Pipfile": "django\npsycopg"}
    config, _, _ = run_init(sandbox, files)
    assert [each["env"] for each in config["services"].values()] == [{"PIPENV_DONT_LOAD_ENV": "1"}] * 2
    assert config["env_files"] == [".env", ".env.local"]


@pytest.mark.parametrize(
    "database",
    [
        "{'ENGINE': 'django.db.backends.mysql', 'HOST': 'staging'}",
        "{'ENGINE': os.environ.get('E', 'django.db.backends.sqlite3')}",
        "env.db()",
    ],
)
def test_a_database_that_may_be_remote_is_never_migrated(sandbox, database):
    config, setup, result = run_init(sandbox, DJANGO | {"site/settings.py": f"DATABASES = {{'default': {database}}}"})
    assert "manage.py migrate" not in str(config) + setup
    assert any("will not migrate" in note for note in result.notes)


def test_a_procfile_is_converted_with_its_env_file(sandbox):
    config, _, _ = run_init(sandbox, {"Procfile": 'web: ./run "a b" $PORT\r\nworker: ./work\r\nrelease: ./deploy\r\n'})
    assert config["services"] == {"web": {"command": './run "a b" $PORT'}, "worker": {"command": "./work"}}
    assert config["env_files"] == [".env", ".env.local"]


def test_a_production_web_process_is_replaced_by_the_dev_server(sandbox):
    services = run_init(sandbox, DJANGO | {"Procfile": "web: gunicorn site.wsgi\nworker: celery worker"})[0]["services"]
    assert "runserver" in services["web"]["command"]
    assert services["worker"]["command"] == ". .venv/bin/activate && celery worker"


def test_a_secret_in_launch_json_is_not_copied_into_a_committed_file(sandbox):
    launch = {"name": "web", "runtimeExecutable": "./run", "env": {"API_TOKEN": "hunter2hunter2", "MODE": "dev"}}
    config, _, _ = run_init(sandbox, {".claude/launch.json": json.dumps({"configurations": [launch]})})
    assert (config["required"], config["services"]["web"]["env"]) == (["API_TOKEN"], {"MODE": "dev"})


def test_services_yaml_stays_the_one_list_of_services(sandbox):
    app = sandbox.checkout({".amp/services.yaml": "services:\n  site:\n    command: ./run $PORT\n"})
    assert devkit.init(cwd=app.root).services == ["site"]
    assert not (app.root / "devkit.toml").exists()
    assert "`./run $PORT`" in (app.root / "AGENTS.md").read_text()


def test_a_monorepo_is_initialised_at_its_root_from_inside_an_app_and_with_its_inner_procfiles(sandbox):
    app = sandbox.checkout(prefix_paths("apps/web", VITE) | {"billing/Procfile": "web: ./serve $PORT\njobs: ./work\n"})
    assert devkit.init(cwd=app.root / "apps/web").root == str(app.root)
    config = tomllib.loads((app.root / "devkit.toml").read_text())
    assert [each["cwd"] for each in config["services"].values()] == ["billing", "billing", "apps/web"]
    assert config["services"][config["front"]]["cwd"] == "apps/web"


def test_the_home_directory_is_not_a_monorepo(sandbox):
    sandbox.checkout(VITE, name="home/code/shop")
    with pytest.raises(devkit.UsageError, match="cd into your project"):
        devkit.init(cwd=sandbox.user_home)


@pytest.mark.parametrize(
    ("files", "variable"),
    [
        (
            {"package.json": build_package_json({"dev": "next dev"}, ["next"]), "prisma/schema.prisma": PRISMA_SCHEMA},
            "DIRECT_URL",
        ),
        (
            DJANGO | {"site/settings.py": "dj_database_url.config('POSTGRES_URL')", "requirements.txt": "psycopg"},
            "POSTGRES_URL",
        ),
    ],
)
def test_init_points_other_url_variables_at_the_managed_database(sandbox, files, variable):
    app = sandbox.checkout(files)
    devkit.init(cwd=app.root)
    services = tomllib.loads((app.root / "devkit.toml").read_text())["services"]
    assert [each["env"] for each in services.values()] == [{variable: "${services.db.url}"}] * 2
