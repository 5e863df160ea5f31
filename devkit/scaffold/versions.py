"""Which versions of Node and Python a project can run on."""

import json
import re
import tomllib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from semantic_version import NpmSpec, Version

from devkit.core.errors import UsageError
from devkit.core.text_file import read_text_or_empty
from devkit.frameworks import registry
from devkit.frameworks.descriptor import AppRole
from devkit.project.package_json import read_package_json
from devkit.scaffold import installs

EnginesQuery = Callable[[str], str | None]  # from `name@range` to the output of `npm view` for its `engines.node`
VersionRange = str | SpecifierSet  # npm's notation, or PEP 440


def satisfies_ranges(version: str, ranges: Iterable[VersionRange]) -> bool:
    """Whether `version` is in all `ranges`. A string that is no npm range, such as `lts/*`, rules nothing out."""
    number = re.search(r"\d+(\.\d+){0,2}", version)
    for version_range in ranges:
        if isinstance(version_range, SpecifierSet):
            if not number or number[0] not in version_range:
                return False
            continue
        with suppress(ValueError):
            spec = NpmSpec(re.sub(r"(?<=[<>=~^])\s*v?", "", " ".join(version_range.split())))
            if not number or Version.coerce(number[0]) not in spec:
                return False
    return True


def list_node_ranges(directories: Iterable[Path], root: Path, query: EnginesQuery) -> tuple[list[str], list[str]]:
    """Return the Node ranges that the repository declares, and those that its frameworks declare."""
    project_ranges, framework_ranges = [], []
    frameworks = (each for each in registry.FRAMEWORKS if each.role in (AppRole.FRONTEND, AppRole.AUXILIARY))
    framework_packages = {name for framework in frameworks for name in framework.npm_packages}
    for directory in _list_with_ancestors(directories, root):
        pins = (re.match(r"\s*v?(\d+)", read_text_or_empty(directory / name)) for name in (".nvmrc", ".node-version"))
        project_ranges += [f"{pin[1]}.x" for pin in pins if pin]
        with suppress(UsageError):
            package, ancestors = read_package_json(directory), installs.list_ancestors(directory, root)
            project_ranges.append(re.sub(r"^v?(\d+)\.\d+\.\d+$", r"\1.x", package.node_range))
            for name, version_range in package.dependencies.items():
                if name in framework_packages:
                    framework_ranges.append(_find_dependency_engine(name, version_range, ancestors, query))
    return list(filter(None, project_ranges)), list(filter(None, framework_ranges))


def list_python_ranges(directories: Iterable[Path], root: Path) -> list[VersionRange]:
    ranges: list[VersionRange] = []
    for directory in _list_with_ancestors(directories, root):
        if pin := re.match(r"\s*(3\.\d+)", read_text_or_empty(directory / ".python-version")):
            ranges.append(f"{pin[1]}.x")
        with suppress(tomllib.TOMLDecodeError):
            manifest = tomllib.loads(read_text_or_empty(directory / "pyproject.toml"))
            match manifest:
                case {"project": {"requires-python": str(constraint)}}:
                    ranges += _parse_python_constraint(constraint)
            match manifest:
                case {"tool": {"poetry": {"dependencies": {"python": str(constraint)}}}}:
                    ranges += _parse_python_constraint(constraint)
    return ranges


def _parse_python_constraint(constraint: str) -> list[VersionRange]:
    """Parse PEP 440 clauses. Poetry's additions (`^3.11`, `~3.11`, `||`) mean what they do in npm."""
    if "||" in constraint:
        return [constraint.replace("==", "").replace(",", " ")]
    ranges: list[VersionRange] = []
    for clause in constraint.split(","):
        try:
            ranges.append(SpecifierSet(clause))
        except InvalidSpecifier:
            ranges.append(clause)
    return ranges


def _list_with_ancestors(directories: Iterable[Path], root: Path) -> list[Path]:
    return sorted(
        {ancestor for directory in (root, *directories) for ancestor in installs.list_ancestors(directory, root)}
    )


def _get_node_engine(package: object) -> str:
    engines = package.get("engines") if isinstance(package, dict) else None
    return str(engines.get("node", "")) if isinstance(engines, dict) else ""


def _find_dependency_engine(name: str, version_range: str, directories: list[Path], query: EnginesQuery) -> str:
    """Return `engines.node` of the package `name`: of the locked version, else the installed one, else the newest."""
    for directory in directories:
        with suppress(ValueError, KeyError, TypeError):
            lock = json.loads(read_text_or_empty(directory / "package-lock.json"))
            return _get_node_engine(lock["packages"][f"node_modules/{name}"])
        with suppress(ValueError):
            return _get_node_engine(json.loads(read_text_or_empty(directory / "node_modules" / name / "package.json")))
    with suppress(ValueError, IndexError):
        engines = json.loads(query(f"{name}@{version_range}") or "")
        return str(engines[-1] if isinstance(engines, list) else engines)
    return ""
