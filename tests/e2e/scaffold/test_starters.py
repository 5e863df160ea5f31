"""From an untouched starter to a good screenshot, with no edit by hand."""

import subprocess

import pytest

import devkit
from tests.support import starters
from tests.support.repositories import build_package_json
from tests.support.sandbox import wait_until

opt_in = pytest.mark.opt_in


def set_up_and_capture(app):
    devkit.init(cwd=app.root)
    app.run("setup", timeout=900, env={"PIP_COMPILE": "0"})  # bytecode for unused modules is most of an install
    wait_until(lambda: not app.sandbox.processes())
    (shot,) = app.json("shot", "--timeout", "60")["shots"]
    assert (shot["status"], shot["problems"]) == (200, [])
    return shot


@pytest.mark.parametrize(
    ("starter", "title"),
    [
        ("vite", "starter"),
        ("django", "The install worked successfully! Congratulations!"),
        pytest.param("next", "Create Next App", marks=opt_in),
        pytest.param("sveltekit", "", marks=opt_in),
        pytest.param("astro", "Astro", marks=opt_in),
        pytest.param("flask", "", marks=opt_in),
        pytest.param("fastapi", "", marks=opt_in),
    ],
)
def test_init_setup_shot(sandbox, starter, title):
    app = starters.checkout(sandbox, starter, installed=False)
    devkit.init(cwd=app.root)
    app.git("add", ".")
    app.git("commit", "-qm", "Add devkit")
    assert set_up_and_capture(app)["title"] == title
    assert "nothing to change" in devkit.init(cwd=app.root).text()
    assert app.git("status", "--porcelain") == ""
    assert devkit.doctor(cwd=app.root).ok


@opt_in
def test_a_procfile(sandbox):
    procfile = "web: flask run --port $PORT\nworker: python -c 'import flask, signal; signal.pause()'\n"
    app = starters.checkout(sandbox, "flask", files={"Procfile": procfile})
    set_up_and_capture(app)
    assert [each.state for each in devkit.status(cwd=app.root).services.values()] == ["healthy", "healthy"]


@opt_in
def test_a_pnpm_monorepo_with_a_uv_api_and_a_storybook(sandbox):
    starters.copy("vite", sandbox.directory / "app/apps/web", installed=False)
    starters.copy("fastapi", sandbox.directory / "app/api")
    app = sandbox.checkout(
        {
            "package.json": build_package_json({"dev": "pnpm -r dev"}, packageManager="pnpm@10.33.0"),
            "pnpm-workspace.yaml": "packages: [apps/*, ui]\n",
            "api/pyproject.toml": '[project]\nname = "api"\nversion = "1"\ndependencies = ["fastapi"]\n',
            "ui/package.json": build_package_json(
                {"storybook": "storybook dev -p 6006 --disable-telemetry --no-version-updates"},
                dependencies={"storybook": "^10", "@storybook/html-vite": "^10", "vite": "^8"},
            ),
            "ui/.storybook/main.mjs": 'export default {stories:["../*.stories.js"], framework:"@storybook/html-vite"}',
            "ui/a.stories.js": 'export default {title: "A"}; export const Plain = () => "<button>Plain</button>";',
        }
    )
    for name in ("apps/web/package-lock.json", "api/requirements.txt"):
        (app.root / name).unlink()
    subprocess.run(["uv", "lock", "-q"], cwd=app.root / "api", env=app.environment(), check=True)
    assert set_up_and_capture(app)["title"] == "starter"
    assert app.json("shot", "--service", "api")["ok"]
    assert app.json("shot", "/iframe.html?id=a--plain", "--service", "storybook", "--timeout", "60")["ok"]


@opt_in
def test_astro_stays_in_its_window_under_an_agent(sandbox):
    sandbox.env["CLAUDECODE"] = "1"
    app = starters.checkout(sandbox, "astro", installed=False)
    assert set_up_and_capture(app)["title"] == "Astro"


@opt_in
@pytest.mark.parametrize(
    "project",
    [
        '[project]\nname = "shop"\nversion = "1"\ndependencies = ["flask"]\n',
        '[tool.poetry]\nname = "shop"\nversion = "1"\n[tool.poetry.dependencies]\npython = "^3.11"\nflask = "*"\n',
    ],
    ids=["plain", "poetry"],
)
def test_dependencies_in_a_pyproject(sandbox, project):
    app = starters.checkout(sandbox, "flask", files={"pyproject.toml": project})
    (app.root / "requirements.txt").unlink()
    set_up_and_capture(app)
