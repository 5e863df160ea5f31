"""devkit exports the keys of an env file only if the command does not load that file itself."""

import json

import pytest

from devkit.core.errors import UsageError
from devkit.project import Project
from devkit.services import addresses, secrets
from devkit.services.environment import Environment
from tests.support.service_environment import get_environment
from tests.support.service_projects import format_service_table


def create_package(**scripts):
    return json.dumps({"scripts": scripts})


@pytest.mark.parametrize(
    ("command", "files", "is_exported"),
    [
        ("npm run dev", {"package.json": create_package(dev="cross-env A=1 next dev 2>&1")}, False),
        ("pnpm dev", {"package.json": create_package(dev="run-p dev:*", **{"dev:a": "astro dev"})}, False),
        ("npx react-router dev", {}, False),
        ("bun --hot server.ts", {}, False),
        ("node --env-file=.env.local server.js", {}, False),
        ("dotenv -e .env.local -- node server.js", {}, False),
        ("uvicorn main:app --env-file .env.local", {}, False),
        ("node server.js", {"package.json": '{"dependencies": {"next": "*"}}'}, True),
        ("node server.js", {"server.js": "require('dotenv').config()\n// require('dotenv') '.env.local'"}, True),
        ("node server.js", {"drizzle.config.js": "require('dotenv').config({path: '.env.local'})"}, True),
        (
            "node a.js",
            {"a.js": "import './lib/b.js'", "lib/b.js": "require('dotenv').config({path: '.env.local'})"},
            False,
        ),
        ("python a.py", {"a.py": "import lib.b", "lib/b.py": "environ.Env.read_env('.env.local')"}, False),
        ("bun run dev", {"package.json": create_package(dev="node server.js")}, True),
        ("npm run dev", {"package.json": create_package(dev="npm run dev")}, True),
        ("cd client && vite", {"client/index.html": ""}, True),
        ("nuxt dev", {}, True),
        ("flask run", {}, True),
        ("python manage.py runserver", {"site/settings.py": "environ.Env.read_env(BASE_DIR / '.env')"}, True),
        ("python manage.py runserver", {"site/settings.py": "environ.Env.read_env(BASE_DIR / '.env.local')"}, False),
    ],
)
def test_env_local_is_exported_only_if_the_command_does_not_load_it(sandbox, command, files, is_exported):
    env_files = {".env": "KEY=base", ".env.local": "KEY=pa$word${UNSET_ONE}\nS=secret"}
    app = sandbox.checkout(
        {"devkit.toml": 'secrets = ["S"]\n' + format_service_table(command=command), **env_files, **files}
    )
    env = get_environment(app)
    assert (env.get("KEY"), env["S"]) == ("pa$word" if is_exported else None, "secret")


def test_each_service_and_command_is_judged_separately(sandbox):
    config = format_service_table(command="next dev", prepare="prisma migrate dev") + format_service_table(
        "worker", command="node worker.js"
    )
    files = {".env.local": "A=local\nB=local\nNEXT_PUBLIC_C=local", ".env.development.local": "B=development"}
    app = sandbox.checkout({"devkit.toml": config, ".env.production.local": "NEXT_PUBLIC_C=production", **files})
    with app.acting():
        step_env = Environment(addresses.get_addresses(Project.load())).get_step_environment("web")

    def get_values(env):
        return [env.get(key) for key in ("A", "B", "NEXT_PUBLIC_C")]

    assert get_values(get_environment(app)) == [None, None, None]
    assert get_values(get_environment(app, "worker")) == ["local", "local", "local"]
    assert get_values(step_env) == get_values(get_environment(app, None)) == ["local", "development", None]
    assert get_values(get_environment(app, None, "npx next build")) == [None, None, None]


@pytest.mark.parametrize("command", ["npm --prefix apps/web run dev", "turbo dev", "vite"])
def test_root_env_local_does_not_override_the_files_of_an_app_in_a_subdirectory(sandbox, command):
    files = {
        "devkit.toml": format_service_table(command=command),
        "vite.config.js": "export default { root: path.resolve(import.meta.dirname, 'apps/web') }",
        ".env.local": "VITE_A=root\nVITE_B=root",
        "apps/web/package.json": json.dumps({"scripts": {"dev": "vite"}, "devDependencies": {"vite": "*"}}),
        "apps/web/.env": "VITE_A=base",
        "apps/web/.env.development.local": "VITE_B=app",
    }
    env = get_environment(sandbox.checkout(files))
    assert (env["VITE_A"], env.get("VITE_B")) == ("root", None)


def test_required_key_has_the_value_of_the_loaders_highest_precedence_file(sandbox):
    files = {".env.local": "KEY=local", ".env.development.local": "KEY=development"}
    app = sandbox.checkout({"devkit.toml": 'required = ["KEY"]\n' + format_service_table(command="vite"), **files})
    assert get_environment(app, env={"KEY": ""})["KEY"] == "development"


def test_unparsable_line_is_an_error_only_without_a_loader(sandbox):
    app = sandbox.checkout(
        {"devkit.toml": format_service_table(command="vite"), ".env.local": b'# caf\xe9\nA=1\nB="open\n'}
    )
    assert get_environment(app, None)["A"] == "1"
    app.write("devkit.toml", format_service_table())
    app.write(".env.local", 'A=1\nB="open\n')
    with pytest.raises(UsageError, match="line 2"):
        get_environment(app)


def test_note_says_when_the_app_overrides_the_managed_database_url(sandbox):
    config = format_service_table(command="python app.py") + format_service_table("db", kind="postgres")
    files = {"app.py": "load_dotenv(override=True)", ".env": "DATABASE_URL=postgres://db.example.test/app"}
    with sandbox.checkout({"devkit.toml": config, **files}).acting():
        notes = Environment(addresses.get_addresses(Project.load())).list_override_notes()
    assert notes == ["the app loads .env with override, so its DATABASE_URL replaces devkit's own: remove it there"]


@pytest.mark.parametrize(
    ("command", "source", "is_overriding"),
    [
        ("python app.py", "load_dotenv(find_dotenv(usecwd=True), override=True)", True),
        ("python app.py", "load_dotenv(\n    '.env',\n    override=True,\n)", True),
        ("python app.py", "load_dotenv(find_dotenv())", False),
        ("set -a; source .env; python app.py", "", True),
        ("env-cmd node server.js", "", True),
        ("dotenv -o -- node server.js", "", True),
        ("dotenv -- node server.js -o", "", False),
    ],
)
def test_notes_say_whether_the_file_or_the_exported_variable_wins(sandbox, command, source, is_overriding):
    config = 'env_files = [".env"]\n' + format_service_table(command=command)
    app = sandbox.checkout({"devkit.toml": config, "app.py": source, ".env": "WEB_URL=file\nHOME=/file"})
    with app.acting():
        notes = Environment(addresses.get_addresses(Project.load())).list_override_notes()
    overriding = "the app loads .env with override, so its {} replaces {}: remove it there"
    template = overriding if is_overriding else "{} in .env is overridden by {}"
    assert notes == [template.format("WEB_URL", "devkit's own"), template.format("HOME", "your shell's")]


def test_required_key_is_copied_from_the_main_worktree_as_written(sandbox):
    main = sandbox.checkout({"devkit.toml": 'required = ["KEY"]\n' + format_service_table(command="next dev")})
    main.git("add", ".")
    main.git("commit", "-m", "app")
    main.git("worktree", "add", "../tree")
    main.write(".env.local", "not an assignment\nKEY=pa\\$word\n")
    with sandbox.checkout(name="tree", git=False).acting():
        secrets.provision_secrets(Project.load())
    assert (sandbox.directory / "tree/.env.local").read_text() == "KEY=pa\\$word\n"
