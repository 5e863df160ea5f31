"""Which files of a checkout a process without a reloader could have loaded.

A missed file means a screenshot of old code, and an extra one means a needless restart. So code and templates count
by their extension, and a file is left out only on evidence: the app writes it, or it belongs to another service and
this one's code does not name it.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from devkit.core.text_file import read_text_or_empty
from devkit.frameworks.descriptor import Runtime
from devkit.frameworks.runtimes import RUNTIMES
from devkit.project.git import list_ignored_paths
from devkit.services import file_usage

TEMPLATE_EXTENSIONS = {"html", "htm", "tpl", "mustache", "liquid", "graphql", "gql", "proto"}
_CONFIG_EXTENSIONS = {"json", "jsonc", "json5", "yaml", "yml", "toml", "ini", "cfg", "conf", "properties", "mo"}
_CONTENT_EXTENSIONS = {"md", "mdx", "txt", "csv", "tsv", "sql", "xml", "svg"}  # these count only if the code names them
_DEPENDENCY_DIRECTORIES = {"node_modules", "__pycache__", "site-packages", "bower_components"}
_TEST_DIRECTORIES = {"test", "tests", "__tests__", "e2e", "cypress"}
_OUTPUT_DIRECTORIES = {"dist", "build", "out", "target", "coverage", "htmlcov", "vendor", "tmp", "logs", "venv"}
_NEVER_LOADED = re.compile(
    r"(readme|changelog|contributing|licen[cs]e|agents|claude)(\.(md|txt|rst))?|devkit\.toml|conftest\.py"
    r"|test_.*\.py|.*(\.test|\.spec|_test|\.stories|\.d)\.\w+",
    re.I,
)
_TEST_MODULE = re.compile(r"test_[\w-]+|[\w-]+_test")  # application code has such names too, as in `ab_test`
_NODE_MANIFESTS = re.compile(r"package(-lock)?\.json|pnpm-.*\.yaml|tsconfig.*\.json")
_CONVENTIONAL_NAMES = ("views", "templates", "config", "package")  # frameworks load these by convention
_QUOTED_PATH = re.compile(r"""["'`]([\w@~./*${}-]{1,200})["'`]""")
_IMPORT = re.compile(r"""\b(?:from|import|require|require_relative)[\s("'`]+([\w@~./-]{1,200})""")
_MAX_SCANNED_BYTES = 1_000_000  # a larger file is a bundle or data


class SourceScope(Struct, frozen=True):
    """Paths are relative to the project's root."""

    runtimes: list[Runtime] = []
    command_files: list[str] = []  # files that the command lines name, such as the entry script
    entry_files: list[str] = []  # those of them that a serving process runs
    cwd: str = "."
    other_service_directories: list[str] = []
    excluded_directories: list[str] = []
    imported_test_modules: list[str] = []  # modules that are named like tests, but that other code imports

    def get_code_extensions(self) -> set[str]:
        return {extension for runtime in self.runtimes for extension in RUNTIMES[runtime].extensions.split()}


def get_extension(path: str) -> str:
    return path.rpartition(".")[2].lower()


def is_inside(path: str, directory: str) -> bool:
    return directory == "." or path == directory or path.startswith(directory + "/")


def is_build_output(path: str, ignored_paths: set[str]) -> bool:
    directories = PurePosixPath(path).parents
    return any(f"{directory}/" in ignored_paths or directory.name in _OUTPUT_DIRECTORIES for directory in directories)


def resolve_exclusions(root: Path, scope: SourceScope) -> SourceScope:
    """Return `scope` less the ignored and build directories that no code imports, plus the imported test modules."""
    candidates = {path.removesuffix("/") for path in list_ignored_paths(root) if path.endswith("/")}
    candidates |= {os.path.normpath(f"{scope.cwd}/{name}") for name in _OUTPUT_DIRECTORIES}
    candidates = {
        path
        for path in candidates
        if _is_source_directory(os.path.basename(path), path, scope)
        and (root / path).is_dir()
        and not any(is_inside(file, path) for file in (scope.cwd, *scope.command_files))
    }
    files = dict(scan_files(root, replace(scope, excluded_directories=list(candidates))))
    imported = SourceIndex(root, scope, files).list_imported_names(
        {"test_", "_test", *map(os.path.basename, candidates)}
    )
    excluded = (each for each in candidates if Path(each).name not in imported and not _is_library(root, each, scope))
    return replace(
        scope,
        excluded_directories=sorted(excluded),
        imported_test_modules=sorted(filter(_TEST_MODULE.fullmatch, imported)),
    )


def _is_library(root: Path, directory: str, scope: SourceScope) -> bool:
    """Whether another workspace package exports files in `directory`, which code imports by the package's name."""
    package, name = os.path.split(directory)
    if "javascript" not in scope.runtimes or (package or ".") == scope.cwd:
        return False
    return bool(re.search(rf'"(\./)?{re.escape(name)}/', read_text_or_empty(root / package / "package.json")))


def scan_files(root: Path, scope: SourceScope) -> Iterator[tuple[str, os.stat_result]]:
    """Yield the relative path and the stat of each file that has a loadable type. Links to directories are skipped."""
    for path in scope.command_files:
        with suppress(OSError):
            yield path, os.stat(root / path)
    extensions = scope.get_code_extensions() | TEMPLATE_EXTENSIONS | _CONFIG_EXTENSIONS | _CONTENT_EXTENSIONS
    excluded, pending = set(scope.excluded_directories), [""] if scope.runtimes else []
    while pending:
        prefix = pending.pop()
        with suppress(OSError), os.scandir(f"{root}/{prefix}") as iterator:
            entries = list(iterator)
            if prefix and any(entry.name in ("pyvenv.cfg", "conda-meta") for entry in entries):
                continue
            for entry in entries:
                path = prefix + entry.name
                if entry.is_dir(follow_symlinks=False):
                    if path not in excluded and _is_source_directory(entry.name, path, scope):
                        pending.append(path + "/")
                elif get_extension(entry.name) in extensions and _is_source_file(entry.name, scope):
                    with suppress(OSError):
                        yield path, entry.stat()


def _is_source_file(name: str, scope: SourceScope) -> bool:
    return not _NEVER_LOADED.fullmatch(name) or name.rpartition(".")[0] in scope.imported_test_modules


def _is_source_directory(name: str, path: str, scope: SourceScope) -> bool:
    if name in _DEPENDENCY_DIRECTORIES:
        return False
    if name.startswith(".") or (name in _TEST_DIRECTORIES and "/" not in path.removeprefix(f"{scope.cwd}/")):
        return any(is_inside(file, path) for file in scope.command_files)
    return True


class SourceIndex:
    """Answers questions about `paths` from the text of the code among them, which is read only when needed."""

    def __init__(self, root: Path, scope: SourceScope, paths: Iterable[str]) -> None:
        self._root, self._scope = root, scope
        self._code_extensions = scope.get_code_extensions()
        self._code_paths = [path for path in paths if get_extension(path) in self._code_extensions]
        self._texts: dict[str, str] = {}

    @cached_property
    def ignored_paths(self) -> set[str]:
        return list_ignored_paths(self._root)

    def is_code(self, path: str) -> bool:
        return get_extension(path) in self._code_extensions or get_extension(path) in TEMPLATE_EXTENSIONS

    def list_imported_names(self, substrings: Collection[str]) -> set[str]:
        """Parse only the files that contain one of `substrings`, since the pattern is slow on a large repository."""
        texts = (text for text in map(self._read_text, self._code_paths) if any(each in text for each in substrings))
        return _split_names(name for text in texts for name in _IMPORT.findall(text))

    def could_load(self, path: str, *, is_new: bool) -> bool:
        """Return whether the process could have loaded `path`, or would load it on a restart if it `is_new`."""
        if path in self._scope.entry_files:
            return True
        if path in self._scope.command_files:
            return self.is_code(path) or os.access(self._root / path, os.X_OK) or get_extension(path) in ("sh", "conf")
        if self._belongs_to_another_service(path):
            return False
        if self.is_code(path):
            return not is_new or not self._is_new_output(path)
        if _NODE_MANIFESTS.fullmatch(os.path.basename(path)):
            return "javascript" in self._scope.runtimes
        return not is_new and self._is_loaded_data(path)

    def _is_new_output(self, path: str) -> bool:
        beside_entry = any(is_inside(path, os.path.dirname(file) or "\0") for file in self._scope.entry_files)
        if is_build_output(path, self.ignored_paths) and not beside_entry:
            return True
        return self._is_written_by_app(path)

    def _is_loaded_data(self, path: str) -> bool:
        if path in self.ignored_paths and not self._list_files_naming(os.path.basename(path)):
            return False
        if self._is_written_by_app(path):
            return False
        return get_extension(path) in _CONFIG_EXTENSIONS or bool(self._list_referrers(path))

    def _is_written_by_app(self, path: str) -> bool:
        """A file that code may pass to a write call, and does not import, is the app's data, as `db.json` is."""
        file = PurePosixPath(path)
        name = file.name if self._list_files_naming(file.name) else file.parent.name
        texts = [self._read_text(referrer) for referrer in self._list_files_naming(name)]
        imported = _split_names(name for text in texts for name in _IMPORT.findall(text))
        is_imported = not imported.isdisjoint((file.name, file.parent.name))
        return not is_imported and file_usage.is_written(name, texts, map(self._read_text, self._code_paths))

    def _list_referrers(self, path: str) -> list[str]:
        """Return the code files that name `path` or, failing that, its directory."""
        file = PurePosixPath(path)
        return self._list_files_naming(file.name) or self._list_files_naming(file.parent.name)

    def _list_files_naming(self, name: str) -> list[str]:
        candidates = (path for path in self._code_paths if name and name in self._read_text(path))
        return [path for path in candidates if name in self._list_names(path)]

    def _belongs_to_another_service(self, path: str) -> bool:
        directories = self._scope.other_service_directories
        if not any(is_inside(path, directory) for directory in directories):
            return False
        return self._get_unit(path) not in self._reachable_units

    def _get_unit(self, path: str) -> str:
        """Return the other service's directory that holds `path`, else its top-level entry in the working directory."""
        cwd = self._scope.cwd
        others = [each for each in self._scope.other_service_directories if not is_inside(cwd, each)]
        if containing := [directory for directory in others if is_inside(path, directory)]:
            return max(containing, key=len)
        prefix = f"{cwd}/" if path.startswith(f"{cwd}/") else ""
        return prefix + path.removeprefix(prefix).partition("/")[0]

    @cached_property
    def _reachable_units(self) -> UnitSet:
        """Follow the names in imports and quoted paths, from the entry files or else from the working directory."""
        scope, files_by_unit = self._scope, dict[str, list[str]]()
        for path in self._code_paths:
            files_by_unit.setdefault(self._get_unit(path), []).append(path)
        # A built entry file does not name the source that it was built from.
        entries = [path for path in scope.entry_files if not is_build_output(path, self.ignored_paths)]
        own_units = [
            unit for unit in files_by_unit if is_inside(unit, scope.cwd) and unit not in scope.other_service_directories
        ]
        pending = [self._get_unit(path) for path in entries] or own_units
        reached = UnitSet(set(pending), set(_CONVENTIONAL_NAMES))
        while pending:
            for path in files_by_unit.pop(pending.pop(), []):
                reached.names.update(self._list_names(path))
            pending = pending or [unit for unit in files_by_unit if unit in reached]
        return reached

    def _list_names(self, path: str) -> set[str]:
        text = self._read_text(path)
        return _split_names([*_QUOTED_PATH.findall(text), *_IMPORT.findall(text)])

    def _read_text(self, path: str) -> str:
        if path not in self._texts:
            self._texts[path] = ""
            with suppress(OSError), open(self._root / path, encoding="utf-8", errors="replace") as file:
                self._texts[path] = file.read(_MAX_SCANNED_BYTES)
        return self._texts[path]


class UnitSet(Struct):
    """Top-level files and directories, given by path or by a name that code uses for them."""

    paths: set[str]
    names: set[str]

    def __contains__(self, unit: str) -> bool:
        path = PurePosixPath(unit)
        has_source_alias = path.name == "src" and not self.names.isdisjoint(("@", "~"))
        return unit in self.paths or path.name in self.names or path.stem in self.names or has_source_alias


def _split_names(references: Iterable[str]) -> set[str]:
    """Return each path segment of `references`, whole and split at dots."""
    segments = {segment for reference in references for segment in reference.split("/")}
    segments |= {segment.lstrip("@~") for segment in segments}
    return (segments | {part for segment in segments for part in segment.split(".")}) - {""}
