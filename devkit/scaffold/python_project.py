"""The directory that holds a Python app's manifests, and what they declare."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from devkit.core.text_file import read_text_or_empty
from devkit.frameworks.descriptor import PYTHON_PLACEHOLDER
from devkit.project.package_managers import PYTHON_LOCK_FILES
from devkit.scaffold import installs
from devkit.scaffold.installs import InstallSpec


class PythonProject:
    def __init__(self, directory: Path, root: Path) -> None:
        self.directory = directory
        self._root = root

    @staticmethod
    def find_nearest(directory: Path, root: Path, default: Path) -> PythonProject:
        """Return the nearest project with a manifest from `directory` up to `root`, else the one at `default`."""
        ancestors = installs.list_ancestors(directory, root)
        return PythonProject(next(filter(installs.has_python_manifest, ancestors), default), root)

    @cached_property
    def has_manifest(self) -> bool:
        return installs.has_python_manifest(self.directory)

    @cached_property
    def manifest_text(self) -> str:
        """The manifests and lock files, in lower case."""
        names = (*installs.PYTHON_MANIFESTS, *PYTHON_LOCK_FILES)
        return "\n".join(read_text_or_empty(self.directory / name) for name in names).lower()

    @property
    def test_command(self) -> str:
        return f"{PYTHON_PLACEHOLDER} -m pytest" if "pytest" in self.manifest_text else ""

    def build_install(self, extra_packages: tuple[str, ...]) -> InstallSpec:
        """A member of a uv workspace is installed from the workspace's root, which has the lock file."""
        for ancestor in installs.list_ancestors(self.directory, self._root)[1:]:
            is_workspace = "[tool.uv.workspace]" in read_text_or_empty(ancestor / "pyproject.toml")
            if is_workspace and (ancestor / "uv.lock").exists():
                return installs.build_python_install(ancestor, extra_packages, is_uv_workspace=True)
        return installs.build_python_install(self.directory, extra_packages)

    def list_notes(self, packages: Iterable[str]) -> list[str]:
        """Return a note that only `packages` are installed, if the project has no manifest."""
        if self.has_manifest:
            return []
        names = " and ".join(packages)
        return [f"there is no requirements.txt, so only {names} is installed: list any other packages in one"]
