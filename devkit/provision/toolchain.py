"""Gives a project the runtimes and package managers it asks for.

An installed one is used if its version matches. Any other is installed for this user and put in the checkout's
`bin` directory, which is first on the PATH of services alone: the user's Node or Python is never replaced.
"""

import os
import shlex
import shutil
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import msgspec

from devkit.core import paths, storage
from devkit.core.errors import UsageError, find_closest_match
from devkit.project import Checkout
from devkit.project.config import Config
from devkit.provision import conda, system
from devkit.scaffold import versions
from devkit.scaffold.versions import VersionRange
from devkit.services.environment import TOOLCHAIN_DIRECTORY

_CONDA_TOOLS = ("mise", "uv", "bun", "poetry", "pipenv", "pdm")
# In the order of installing: mise may bring any of the rest, and Node brings npm.
TOOLS = ("mise", "node", "python3", "pnpm", "yarn", *_CONDA_TOOLS[1:], "bundle", "go", "composer")


def parse_tool_specs(specs: Iterable[str]) -> dict[str, str]:
    """Map `specs` such as `node` and `pnpm@10` to versions by name, in the order of `TOOLS`."""
    requested = dict(spec.partition("@")[::2] for spec in specs)
    for name in requested.keys() - set(TOOLS):
        closest = find_closest_match(name, TOOLS)
        raise UsageError(
            "unknown-tool", f"devkit installs {', '.join(TOOLS)}, and not {name!r}", f"did you mean {closest}?"
        )
    return {name: requested[name] for name in TOOLS if name in requested}


def write_launcher(file: Path, *command: str) -> None:
    """A script rather than a symlink, since Python and others find their files relative to argv[0]."""
    storage.write_atomically(file, os.fsencode(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n'), 0o755)


class Toolchain:
    def __init__(self, checkout: Checkout, config: Config) -> None:
        self._root = checkout.root
        self._service_directories = [(checkout.root / service.cwd).resolve() for service in config.services.values()]
        self._bin_directory = checkout.root / TOOLCHAIN_DIRECTORY
        self._cache_directory = Path(paths.get_state_directory(checkout.context.env), "toolchains")
        path = checkout.context.env.get("PATH", os.defpath).split(os.pathsep)
        self._user_path = os.pathsep.join(each for each in path if Path(each).resolve() != self._bin_directory)
        env = {**checkout.context.env, "PATH": f"{self._bin_directory}{os.pathsep}{self._user_path}"}
        self.caller = msgspec.structs.replace(checkout.context, env=env)
        self._installed: dict[str, Path] = {}
        self._mise_tools: set[str] = set()

    def get_version(self, name: str) -> str | None:
        output = system.read_command_output([name, "version" if name == "go" else "--version"], self.caller, self._root)
        return output and output.splitlines()[0]

    def list_required_ranges(self, name: str, online: bool = False) -> Sequence[VersionRange]:
        """The ranges that its version must be in. Where the repo and its frameworks disagree, the repo wins."""
        if name == "node":
            repo_ranges, framework_ranges = versions.list_node_ranges(
                self._service_directories, self._root, self._query_node_engine if online else lambda _: None
            )
            latest_versions = (f"{major}.99.99" for major in range(10, 100))
            return (
                repo_ranges + framework_ranges
                if any(versions.satisfies_ranges(each, repo_ranges + framework_ranges) for each in latest_versions)
                else repo_ranges
            )
        return versions.list_python_ranges(self._service_directories, self._root) if name == "python3" else []

    def install_missing(self, requested: dict[str, str]) -> None:
        for name, version in requested.items():
            ranges = (
                [version] if version and name in ("node", "python3") else self.list_required_ranges(name, online=True)
            )
            if name not in self._mise_tools and not self._is_usable(name, version, ranges):
                self._install_tool(name, version, ranges)
            if name == "mise":
                self._install_mise_tools()

    def link_into_user_path(self, extra_commands: dict[str, Path]) -> list[str]:
        """Put what was installed on the user's PATH too, where that has no command of the name. Returns notes."""
        new_commands = {
            name: file
            for name, file in (self._installed | extra_commands).items()
            if file.exists() and not shutil.which(name, path=self._user_path)
        }
        user_directory, system_directory = (
            Path(self.caller.env.get("HOME") or Path.home(), ".local/bin"),
            Path("/usr/local/bin"),
        )
        path_entries = self._user_path.split(os.pathsep)
        directory, prefix = user_directory, list[str]()
        if (
            new_commands
            and str(user_directory) not in path_entries
            and str(system_directory) in path_entries
            and paths.is_disposable_machine(self.caller.env)
        ):
            root_prefix = [] if os.access(system_directory, os.W_OK) else system.get_root_prefix(self.caller)
            directory, prefix = (user_directory, []) if root_prefix is None else (system_directory, root_prefix)
        for name, file in new_commands.items():
            directory.mkdir(parents=True, exist_ok=True)
            if not (directory / name).exists():
                system.run_install_command([*prefix, "ln", "-sf", str(file), str(directory / name)], self.caller)
        return (
            [f"{', '.join(new_commands)} went into {directory}: add that to PATH"]
            if new_commands and str(directory) not in path_entries
            else []
        )

    def _is_usable(self, name: str, version: str, ranges: Sequence[VersionRange]) -> bool:
        installed_version = self.get_version(name)
        if name in ("pnpm", "yarn") and version:  # each major version has a lock file format of its own
            ranges = [f">={version.split('.')[0]}"]
        # Debian packs these two apart from the runtime.
        companion = {"node": ["npm", "--version"], "python3": ["python3", "-c", "import ensurepip"]}.get(name)
        is_complete = not companion or system.read_command_output(companion, self.caller, self._root) is not None
        return bool(installed_version and is_complete and versions.satisfies_ranges(installed_version, ranges))

    def _install_tool(self, name: str, version: str, ranges: Sequence[VersionRange]) -> None:
        if name in system.PACKAGES:
            return system.install_tools([name], self.caller)
        if name in ("pnpm", "yarn"):
            modern_yarn = name == "yarn" and version.split(".")[0] not in ("", "1")
            prefix = self._cache_directory / f"{name}-{version or 'latest'}"
            self.caller.report_progress(f"==> Installing {name} {version}")
            package = f"{'@yarnpkg/cli-dist' if modern_yarn else name}@{version or 'latest'}"
            with storage.lock_file(self._cache_directory / "lock", system.INSTALL_TIMEOUT_SECONDS):
                system.run_install_command(
                    ["npm", "install", "--global", "--prefix", str(prefix), package], self.caller
                )
            directory = prefix / "bin"
        else:
            package = {"node": "nodejs", "python3": "python"}.get(name, name)
            ranges = ranges or [version or "*"]
            directory = conda.install_package(
                package, partial(_select_version, name, ranges), self._cache_directory, self.caller
            )
        for command in {"node": ("node", "npm", "npx"), "uv": ("uv", "uvx")}.get(name, (name,)):
            write_launcher(self._bin_directory / command, str(directory / command))
            self._installed[command] = directory / command
        return None

    def _install_mise_tools(self) -> None:
        """Services do not run in an interactive shell, where mise would otherwise put its tools on PATH."""
        self.caller.report_progress("==> Installing the tools that mise lists")
        system.run_install_command(["mise", "trust", "--quiet"], self.caller, self._root)
        system.run_install_command(["mise", "install", "--yes"], self.caller, self._root)
        record_path = self._bin_directory / ".from-mise"
        for name in record_path.read_text().splitlines() if record_path.exists() else ():
            (self._bin_directory / Path(name).name).unlink(missing_ok=True)
        for directory in (
            system.read_command_output(["mise", "bin-paths"], self.caller, self._root) or ""
        ).splitlines():
            for file in sorted(Path(directory).glob("*")):
                if file.name not in self._mise_tools and file.is_file() and os.access(file, os.X_OK):
                    write_launcher(self._bin_directory / file.name, str(file))
                    self._mise_tools.add(file.name)
                    # On other machines, mise puts them on the user's PATH for each project.
                    if paths.is_disposable_machine(self.caller.env):
                        self._installed[file.name] = file
        storage.write_atomically(record_path, "\n".join(sorted(self._mise_tools)).encode(), 0o644)

    def _query_node_engine(self, package: str) -> str | None:
        return system.read_command_output(
            ["npm", "view", "--json", "--fetch-retries=0", "--", package, "engines.node"], self.caller, self._root
        )


def _select_version(name: str, ranges: Sequence[VersionRange], available: list[str]) -> str | None:
    """The newest match among those that libraries support best: an even Node, and the oldest Python still in use."""
    matches = [version for version in available if versions.satisfies_ranges(version, ranges)]
    if name == "node":
        matches.sort(key=lambda version: int(version.split(".")[0]) % 2)
    elif name == "python3":
        matches.sort(key=lambda version: (versions.satisfies_ranges(version, ["<3.11"]), int(version.split(".")[1])))
    return next(iter(matches), None)
