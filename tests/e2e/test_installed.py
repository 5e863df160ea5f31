"""The main job as a user meets it: installed outside the checkout, on untouched starters."""

import json
import os
import shutil
import signal
import subprocess

import pytest
from PIL import Image

from tests.support import starters
from tests.support.sandbox import BIN, REPO, wait_until
from tests.support.service_projects import fetch_text


def install(directory, how):
    """From the working tree as it stands, by way of a wheel or a git URL."""
    source, venv = directory / "source", directory / "venv"
    listed = subprocess.run(["git", "ls-files", "-co", "--exclude-standard"], cwd=REPO, capture_output=True, text=True)
    for name in listed.stdout.splitlines():
        if (REPO / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPO / name, source / name)
    uv = [BIN / "uv", "--quiet", "--system-certs"]
    if how == "wheel":
        subprocess.run([*uv, "build", "--wheel", source, "--out-dir", directory], check=True)
        package = next(directory.glob("*.whl"))
    else:
        commit = "git init -q && git add . && git -c user.name=Test -c user.email=test@example.test commit -qm all"
        subprocess.run(commit, shell=True, cwd=source, check=True)
        package = f"git+file://{source}"
    subprocess.run([*uv, "venv", "--python", BIN / "python", venv], check=True)
    subprocess.run([*uv, "pip", "install", "--python", venv, "-c", REPO / "requirements.lock", package], check=True)
    shutil.rmtree(source)
    return venv / "bin"


@pytest.mark.parametrize(
    ("how", "starter", "command"),
    [
        ("wheel", "vite", "npm run dev -- --port $PORT"),
        pytest.param("git", "django", "python manage.py runserver $PORT", marks=pytest.mark.opt_in),
    ],
)
def test_ensure_and_shot_in_two_checkouts(sandbox, tmp_path, how, starter, command):
    programs = install(tmp_path, how)
    files = {"devkit.toml": f'[services.web]\ncommand = "{command}"\n'}
    one, two = (starters.checkout(sandbox, starter, name=name, files=files) for name in ("one", "two"))

    def run(app, program, *args):
        done = subprocess.run([programs / program, *args, "--json"], cwd=app.root, env=sandbox.env, capture_output=True)
        assert done.returncode == 0, done.stdout.decode() + done.stderr.decode()
        return json.loads(done.stdout)

    def ensure(app):
        return run(app, "ensure-dev-server")["services"]["web"]

    first, other = ensure(one), ensure(two)
    assert (first["action"], other["action"], ensure(one)["action"]) == ("started", "started", "reused")
    assert first["url"] != other["url"]
    os.kill(first["pid"], signal.SIGSTOP)
    assert (ensure(one)["action"], ensure(two)["action"]) == ("restarted", "reused")
    (shot,) = run(one, "devkit", "shot")["shots"]
    with Image.open(one.root / shot["path"]) as image:
        assert image.size == (1280, 720)
        assert len(image.getcolors(1_000_000)) > 100
    assert ".amp" not in one.git("status", "--porcelain")
    package = next(programs.parent.glob("lib/*/site-packages/devkit"))
    assert (package / "skills/dev-server/SKILL.md").is_file()

    (package / "upgraded.py").write_text("")
    wait_until(lambda: "restarted the proxy and browser: devkit changed" in run(one, "ensure-dev-server")["notes"])
    assert ensure(one)["action"] == "reused"


@pytest.mark.parametrize(
    ("starter", "source", "text"),
    [
        ("vite", "package.json", "/@vite/client"),
        pytest.param("next", "package.json", "_next/", marks=pytest.mark.opt_in),
        ("django", "manage.py", "Django"),
    ],
)
def test_a_starter_needs_no_config(sandbox, starter, source, text):
    app = starters.checkout(sandbox, starter)
    result = app.json("ensure")
    assert (result["source"], result["services"]["web"]["port"]) == (source, sandbox.port + 1)
    assert text in fetch_text(result["url"])
    assert app.json("ensure")["services"]["web"]["action"] == "reused"


def test_two_vites_that_want_one_port_are_never_mixed_up(sandbox):
    files = {"devkit.toml": f'[services.web]\ncommand = "npm run dev -- --port {sandbox.port + 90}"\n'}
    apps = [
        starters.checkout(sandbox, "vite", name=name, files=files | {"public/who.txt": name}) for name in ("a", "b")
    ]
    urls = [app.json("ensure")["url"] for app in apps]
    assert [fetch_text(f"{url}/who.txt") for url in urls] == ["a", "b"]
