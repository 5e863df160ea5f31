import os
import shutil
import subprocess

import pytest

import devkit
from tests.support.repositories import STATIC
from tests.support.sandbox import BIN


def run_in_project(app, *command):
    return app.run("exec", "--", *command).stdout.strip()


def test_a_runtime_that_fits_is_used_as_it_is(sandbox):
    app = sandbox.checkout(STATIC)
    devkit.provision_tools("node", "python3", cwd=app.root)
    assert not (app.root / ".amp/in/bin").exists() and not (sandbox.home / "toolchains").exists()
    with pytest.raises(devkit.UsageError, match="did you mean node"):
        devkit.provision_tools("nodejs", cwd=app.root)


def test_another_node_serves_the_project_and_leaves_the_users_own(sandbox):
    own_version = subprocess.check_output(["node", "--version"], text=True)
    major = 22 if own_version.startswith("v24") else 24
    app = sandbox.checkout(STATIC | {".nvmrc": str(major)})
    devkit.provision_tools("node", cwd=app.root)
    assert run_in_project(app, "npm", "exec", "-c", "node --version").startswith(f"v{major}.")
    assert subprocess.check_output(["node", "--version"], text=True) == own_version
    assert not (sandbox.user_home / ".local/bin").exists() and ".amp" not in app.git("status", "--porcelain")


@pytest.mark.opt_in
def test_another_python_and_package_managers(sandbox):
    app = sandbox.checkout(STATIC | {".python-version": "3.13\n"})
    devkit.provision_tools("python3", "yarn@4", "bun", "poetry", cwd=app.root)
    assert run_in_project(app, "sh", "-c", "python3 -m venv v && v/bin/python -V").startswith("Python 3.13.")
    assert (
        run_in_project(app, "yarn", "--version").startswith("4.")
        and run_in_project(app, "bun", "-e", "console.log(1)") == "1"
    )
    assert "Poetry" in run_in_project(app, "poetry", "--version")


@pytest.mark.opt_in
def test_the_tools_that_mise_lists_reach_the_services(sandbox):
    app = sandbox.checkout(STATIC | {"mise.toml": '[tools]\n"npm:semver" = "7.6.3"\n'})
    app.run("init")
    app.run("setup")
    assert run_in_project(app, "semver", "--increment", "1.2.3") == "1.2.4"
    app.write("mise.toml", "[tools]\n")
    app.run("setup")
    assert not os.path.exists(app.root / ".amp/in/bin/semver")


def test_only_missing_system_packages_are_asked_of_apt_and_never_with_a_password(sandbox, monkeypatch):
    app, path = sandbox.checkout(STATIC), sandbox.directory / "bin"
    path.mkdir()
    for name in ("git", "env"):
        (path / name).symlink_to(shutil.which(name))
    for name in ("apt-get", "apt-cache"):
        app.write(path / name, '#!/bin/sh\necho "$@"; echo "$@" >> "$0.calls"\n').chmod(0o755)
    with app.acting({"PATH": f"{path}:{BIN}", "DEVKIT_BROWSER": None}):
        with monkeypatch.context() as user:
            user.setattr(os, "geteuid", lambda: 1000)
            with pytest.raises(devkit.MachineError, match="sudo apt-get install tmux chromium-headless-shell"):
                devkit.provision_tools()
        assert not (path / "apt-get.calls").exists()
        with monkeypatch.context() as root:
            root.setattr(os, "geteuid", lambda: 0)
            devkit.provision_tools()
    update, install = (path / "apt-get.calls").read_text().splitlines()
    assert update.endswith("update") and "--no-install-recommends tmux chromium-headless-shell fonts-" in install
