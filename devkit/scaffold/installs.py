"""Builds the commands that install the dependencies of one directory."""

import os
import re
import shlex
from pathlib import Path

from msgspec import Struct

from devkit.core.text_file import read_text_or_empty
from devkit.frameworks.descriptor import Runtime
from devkit.project import package_managers
from devkit.project.package_json import read_package_json

_REQUIREMENTS_FILES = (
    "requirements.txt",
    "requirements/base.txt",
    "requirements-dev.txt",
    "requirements_dev.txt",
    "dev-requirements.txt",
    "requirements/dev.txt",
    "requirements/development.txt",
    "requirements/local.txt",
)
PYTHON_MANIFESTS = ("pyproject.toml", "Pipfile", "setup.py", *_REQUIREMENTS_FILES)
# With a lock file, and without one.
_SYNC_COMMANDS = {
    "uv": ("uv sync --frozen --inexact", "uv sync --inexact"),
    "poetry": ("poetry install --no-interaction", "poetry install --no-interaction"),
    "pipenv": ("pipenv sync --dev", "pipenv install --dev"),
    "pdm": ("pdm sync", "pdm install"),
}
# The manifest, the tool and its command.
_OTHER_INSTALLS: dict[Runtime, tuple[str, str, str]] = {
    "ruby": ("Gemfile", "bundle", "bundle install"),
    "other": ("go.mod", "go", "go mod download"),
    "php": ("composer.json", "composer", "composer install --no-interaction"),
}
_PNPM_BY_LOCK_VERSION = {"5": "7", "6": "8"}


class InstallSpec(Struct, frozen=True):
    directory: Path
    tools: tuple[str, ...] = ()  # the first names the runtime
    setup_command: str = ""  # for `.agents/setup`
    prepare_command: str = ""  # runs before a start: quick when all is installed, and changes no lock file
    watch: tuple[str, ...] = ()
    generated_paths: tuple[str, ...] = ()
    python_command: str = ""  # `MANAGER run python`, or the path of a virtualenv's interpreter

    @property
    def has_python_manager(self) -> bool:
        return " " in self.python_command

    def get_python_command(self, cwd: Path) -> str:
        """Return `python_command` as it must be written in `cwd`. A manager finds its project from any subdirectory."""
        if self.has_python_manager:
            return self.python_command
        return shlex.quote(os.path.relpath(self.directory / self.python_command, cwd))


def detect_installs(directory: Path, root: Path) -> list[InstallSpec]:
    """Return an install for each manifest in `directory`."""
    installs = (find_install(directory, root, runtime) for runtime in (*_OTHER_INSTALLS, "javascript", "python"))
    return [install for install in installs if install.tools]


def find_install(directory: Path, root: Path, runtime: Runtime) -> InstallSpec:
    """Return the install of `runtime` in `directory`, which has no tools and no commands if there is no manifest."""
    if runtime == "javascript" and (directory / "package.json").exists():
        return build_node_install(directory, root)
    if runtime == "python" and has_python_manifest(directory):
        return build_python_install(directory)
    if runtime in _OTHER_INSTALLS:
        manifest, tool, command = _OTHER_INSTALLS[runtime]
        if (directory / manifest).exists():
            return InstallSpec(directory, (tool,), command, command)
    return InstallSpec(directory)


def build_node_install(directory: Path, root: Path) -> InstallSpec:
    """A member of a workspace is installed from the workspace's root."""
    if not any((directory / name).exists() for name in package_managers.NODE_LOCK_FILES):
        directory = next(filter(is_workspace, list_ancestors(directory, root)), directory)
    manager = package_managers.detect_package_manager(directory)
    lock_files = tuple(
        name
        for name, lock_manager in package_managers.NODE_LOCK_FILES.items()
        if lock_manager == manager and (directory / name).exists()
    )
    version = _detect_manager_version(directory, manager, lock_files)
    setup_command = prepare_command = f"{manager} install"
    if manager == "npm":
        prepare_command = "npm install --no-save"
        if lock_files:  # `npm ci` would first empty node_modules, under any server that is running
            setup_command = f"if [ -d node_modules ]; then {prepare_command}; else npm ci; fi"
    elif lock_files:
        flag = "--immutable" if manager == "yarn" and version.split(".")[0] != "1" else "--frozen-lockfile"
        setup_command = prepare_command = f"{manager} install {flag}"
    tools = {"npm": ("node",), "bun": ("node", "bun")}.get(manager, ("node", f"{manager}@{version}"))
    watch = lock_files or ("package.json",)
    return InstallSpec(directory, tools, setup_command, prepare_command, watch, ("node_modules/",))


def _detect_manager_version(directory: Path, manager: str, lock_files: tuple[str, ...]) -> str:
    """Return the version of pnpm or Yarn that package.json declares, else one that can read the lock file."""
    if declared := re.match(rf"{manager}@(\d[\w.-]*)", read_package_json(directory).package_manager):
        return declared[1]
    lock_header = read_text_or_empty(directory / lock_files[0])[:1000] if lock_files else ""
    if manager == "yarn":
        return "4" if "__metadata" in lock_header else "1"
    lock_version = re.search(r"lockfileVersion: \W?(\d+)", lock_header)
    return _PNPM_BY_LOCK_VERSION.get(lock_version[1] if lock_version else "", "10")


def build_python_install(
    directory: Path, extra_packages: tuple[str, ...] = (), *, is_uv_workspace: bool = False
) -> InstallSpec:
    """`extra_packages` are those that the app needs and its manifests omit."""
    pyproject = read_text_or_empty(directory / "pyproject.toml")
    if not (manager := package_managers.detect_python_manager(directory)):
        return _build_virtualenv_install(directory, pyproject, extra_packages)
    lock_file = next(name for name, each in package_managers.PYTHON_LOCK_FILES.items() if each == manager)
    if not (directory / lock_file).exists() and (directory / "pylock.toml").exists():
        lock_file = "pylock.toml"
    locked_command, unlocked_command = _SYNC_COMMANDS[manager]
    command = locked_command if (directory / lock_file).exists() else unlocked_command
    if is_uv_workspace:
        command += " --all-packages"
    if manager == "poetry" and not ((directory / "src").is_dir() or re.search(r"^packages\b", pyproject, re.M)):
        command += " --no-root"  # an app that is not a package would fail to install
    run_flags = "".join(f" --with {shlex.quote(name)}" for name in extra_packages) if manager == "uv" else ""
    if extra_packages and not run_flags:
        command += f" && {manager} run python -m pip install {shlex.join(extra_packages)}"
    generated_paths = (".venv/", "__pycache__/", *([".pdm-python"] if manager == "pdm" else []))
    python = f"{manager} run{run_flags} python"
    return InstallSpec(directory, ("python3", manager), command, command, (lock_file,), generated_paths, python)


def _build_virtualenv_install(directory: Path, pyproject: str, extra_packages: tuple[str, ...]) -> InstallSpec:
    venv = package_managers.find_virtualenv(directory) or ".venv"
    python = f"{venv}/bin/python"
    manifests = [name for name in _REQUIREMENTS_FILES if (directory / name).exists()]
    arguments = [word for name in manifests for word in ("-r", name)]
    steps, generated_paths = [f"(test -x {python} || python3 -m venv {venv})"], [f"{venv}/", "__pycache__/"]
    tools = ["python3"]
    uses_pyproject = not manifests and bool(re.search(r"^\[project\]", pyproject, re.M))
    if uses_pyproject and "[build-system]" not in pyproject:
        # Only uv installs a project's dependencies without building it, and an app is seldom a package that builds.
        steps.append(f"uv pip install -q --python {python} {shlex.join(['-r', 'pyproject.toml', *extra_packages])}")
        tools.append("uv")
        manifests = ["pyproject.toml"]
    else:
        if uses_pyproject or (not manifests and (directory / "setup.py").exists()):
            arguments, manifests = ["-e", "."], ["pyproject.toml" if uses_pyproject else "setup.py"]
            generated_paths.append("*.egg-info/")
        # A virtualenv has no pip if uv created it, or if its creation was interrupted.
        steps.append(f"(test -x {venv}/bin/pip || {python} -m ensurepip --default-pip)")
        steps.append(f"{python} -m pip install -q {shlex.join([*arguments, *extra_packages])}")
    command = " && ".join(steps)
    return InstallSpec(directory, tuple(tools), command, command, tuple(manifests), tuple(generated_paths), python)


def has_python_manifest(directory: Path) -> bool:
    """A pyproject.toml that only configures tools does not count."""
    project_table = re.search(r"^\[(project|tool\.poetry)\b", read_text_or_empty(directory / "pyproject.toml"), re.M)
    return bool(project_table) or any((directory / name).is_file() for name in PYTHON_MANIFESTS[1:])


def is_workspace(directory: Path) -> bool:
    manifest = read_text_or_empty(directory / "package.json")
    return '"workspaces"' in manifest or (directory / "pnpm-workspace.yaml").exists()


def list_ancestors(directory: Path, root: Path) -> list[Path]:
    """Return `directory` and its ancestors up to `root`, nearest first."""
    return [ancestor for ancestor in (directory, *directory.parents) if ancestor.is_relative_to(root)]
