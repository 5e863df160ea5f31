"""Finds which env files a command loads itself, in what order and in which dialect."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from devkit.core import text_file
from devkit.core.errors import UsageError
from devkit.frameworks import registry
from devkit.frameworks.descriptor import Dialect, EnvLoader, Framework
from devkit.frameworks.env_tools import LIBRARY_DIALECTS
lazy from devkit.project.package_json import read_package_json
lazy from devkit.project.programs import Program, list_programs, strip_prefix_words

_ENV_FILE_FLAGS = ("--env-file", "--env-file-if-exists", "--dotenv")  # of any program
_SOURCE_SUFFIX = re.compile(r"\.(py|[cm]?[jt]s)$")
# Modules that a server imports at start-up. Not `*.config.ts`, which configures some other tool.
_STARTUP_MODULE = re.compile(
    r"(\w*settings|base|dev|development|local|conf|config\w*|env\w*|load[-_]?[eE]nv|main|app|app\.module|server|index"
    r"|manage|db|database|[aw]sgi|__init__)\.(py|[cm]?[jt]s)"
)
_NESTED_DIRECTORIES = ("settings", "config", "core", "src")
_SKIPPED_DIRECTORY = re.compile(r"\..*|node_modules|v?env|__pycache__|tests?|e2e|scripts|dist|build|docs|examples?")
_MAX_DIRECTORIES = 100
_FILE_LITERAL = re.compile(r"""["'`/](\.env(?:\.(?:[\w.-]|\$?\{[^}\n]{0,80}\})*+)?)["'`]""")
_DEFAULT_FILE_CALL = re.compile(
    r"\b(load_dotenv|read_env|config|loadEnvFile)\(\s*(\{?\s*over(ride|write)\W+\w+\s*\}?)?\)|dotenv/config"
    r"|\bfind_dotenv\(\s*(\w+=(True|False)[,\s]*)*\)"
)
_OVERRIDE_OPTION = re.compile(r"\b(load_dotenv|read_env|config)\([\s\S]{0,200}\bover(ride|write)\s*[=:]\s*[Tt]rue")
_IMPORTED_MODULE = re.compile(r"""(?:from |import |(?:require|import)\()["']([^"'\n]{1,100})["']""")
_IMPORTED_PYTHON_MODULE = re.compile(r"^(?:from|import) (\w[\w.]{0,100})", re.M)
_MAX_FOLLOWED_IMPORTS = 10  # a module that loads env files is among the first that an entry file imports


class Loader(NamedTuple):
    paths: tuple[Path, ...]  # lowest precedence first
    dialect: Dialect
    has_known_order: bool = True
    sets_process_env: bool = True  # Vite only exposes prefixed keys, through `import.meta.env`
    overrides_env: bool = False  # its files override exported variables
    descriptor: EnvLoader | None = None


class LoadedFiles(NamedTuple):
    loaders: tuple[Loader, ...] = ()
    # Files that every program of the command is certain to load. Others may be loaded by only some, or not at all.
    certain_paths: frozenset[Path] = frozenset()


class LoaderDetector:
    """Caches directory scans, so use an instance for one operation only."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._startup_modules: dict[Path, list[Path]] = {}

    def detect_loaders(self, command: str, directory: Path, *, scan_directory: bool = True) -> LoadedFiles:
        """Without `scan_directory`, `command` need not be a server, so only what it names is evidence."""
        loaders: list[Loader] = []
        certain_paths: list[frozenset[Path]] = []
        for program in list_programs(command, Path(os.path.normpath(directory))):
            named = list(_find_named_loaders(program))
            relocated = [moved for loader in named for moved in _find_relocated_loaders(loader)]
            certain_paths.append(frozenset(() if relocated else (path for each in named for path in each.paths)))
            loaders += [*named, *relocated, *self._infer_loaders(program, scan_directory and not named)]
        return LoadedFiles(tuple(dict.fromkeys(loaders)), frozenset.intersection(*certain_paths or [frozenset()]))

    def _infer_loaders(self, program: Program, scan_directory: bool) -> Iterator[Loader]:
        directory, runtime = program.directory, registry.get_program_runtime(program.name)
        modules = [directory / word for word in program.argv if _SOURCE_SUFFIX.search(word)]
        modules += [imported for module in modules for imported in _list_imported_modules(module)]
        if scan_directory:
            if directory not in self._startup_modules:
                self._startup_modules[directory] = _list_startup_modules(directory)
            for path in self._startup_modules[directory]:
                if runtime != ("javascript" if path.suffix == ".py" else "python"):
                    modules.append(path)
        yield from self._find_source_loaders(modules, directory)
        yield from _find_optional_loaders(program)
        is_task_runner = program.runs_workspaces or program.name in ("make", "just", "task", "mise")
        if is_task_runner or (scan_directory and runtime not in ("python", "javascript")):
            yield from _find_dependency_loaders(program)

    def _find_source_loaders(self, modules: list[Path], directory: Path) -> Iterator[Loader]:
        paths: dict[tuple[Dialect, bool], set[Path]] = {}
        for module in modules:
            imported_loaders, dialect, names, overrides_env = _scan_module(module)
            yield from (_create_loader(descriptor, directory) for descriptor in imported_loaders)
            for name, is_in_parent in names:
                bases = [module.parent, directory, *([self._root] if is_in_parent else [])]
                if path := next((base / name for base in bases if os.path.isfile(base / name)), None):
                    paths.setdefault((dialect, overrides_env), set()).add(Path(os.path.normpath(path)))
        for (dialect, overrides_env), loaded_paths in paths.items():
            ordered = sorted(loaded_paths, key=lambda path: (path.name.endswith(".local"), len(path.name), path))
            yield Loader(tuple(ordered), dialect, has_known_order=False, overrides_env=overrides_env)


def _create_loader(descriptor: EnvLoader, directory: Path, mode: str = "development") -> Loader:
    paths = tuple(directory / name.format(mode=mode) for name in descriptor.files)
    return Loader(paths, descriptor.dialect, sets_process_env=descriptor.sets_process_env, descriptor=descriptor)


def _find_named_loaders(program: Program) -> Iterator[Loader]:
    """Yield the loaders that the name and the flags of `program` prove."""
    framework, argv = registry.find_by_program(program.name), program.argv
    flags = framework.env_file_flags if framework else None
    files = program.get_flag_values(*_ENV_FILE_FLAGS, *(flags.names if flags else ()))
    if program.name in ("source", "."):
        files = [word for word in argv[1:2] if ".env" in word]
    overrides_env = program.name in ("source", ".")
    if flags and flags.override_pattern:
        overrides_env = bool(re.search(flags.override_pattern, " ".join(argv).partition(" -- ")[0]))
    if files:
        paths = tuple(Path(os.path.normpath(program.directory / file)) for file in files)
        dialect = _get_flag_dialect(program, framework)
        yield Loader(paths, dialect, has_known_order=not flags, overrides_env=overrides_env)
    elif framework and (loader := _find_default_loader(program, framework)):
        yield loader._replace(overrides_env=overrides_env)
    if flags and "--" in argv:
        for wrapped in strip_prefix_words(program.directory, argv[argv.index("--") :]):
            yield from _find_named_loaders(wrapped)


def _get_flag_dialect(program: Program, framework: Framework | None) -> Dialect:
    """Return the dialect in which `program` reads the files that its arguments name."""
    if framework and framework.env_file_flags:
        return framework.env_file_flags.dialect
    if framework and framework.env_loaders:
        return framework.env_loaders[0].dialect
    runtime = registry.get_program_runtime(program.name)
    return {"python": Dialect.PYTHON, "javascript": Dialect.NODE}.get(runtime or "", Dialect.NODE_EXPAND)


def _find_default_loader(program: Program, framework: Framework) -> Loader | None:
    """Return the loader of `program`, an executable of `framework` whose arguments name no env file."""
    argv, directory = program.argv, program.directory
    for descriptor in framework.env_loaders:
        if descriptor.is_optional or not re.search(descriptor.argument_pattern, " ".join(argv[1:])):
            continue
        if not descriptor.has_modes:
            return _create_loader(descriptor, directory)
        modes = program.get_flag_values("--mode", "-m") or ["production" if "build" in argv else "development"]
        # As in `vite client` and `next dev apps/web`.
        operands = [word for word in argv[1:3] if word not in ("dev", "build", "start", "serve", "preview", *modes)]
        if operands and os.path.isdir(directory / operands[0]):
            directory = Path(os.path.normpath(directory / operands[0]))
        return _create_loader(descriptor, directory, modes[-1])
    return None


def _find_relocated_loaders(loader: Loader) -> Iterator[Loader]:
    """Yield `loader` for each other directory that its config file may name, as `envDir` does in Vite's."""
    if not (descriptor := loader.descriptor):
        return
    directory = loader.paths[0].parent
    for name in descriptor.config_files:
        for literal in re.findall(descriptor.directory_pattern, _read_source(directory / name)):
            target = Path(os.path.normpath(directory / literal))
            yield loader._replace(paths=tuple(target / path.name for path in loader.paths))


def _find_optional_loaders(program: Program) -> Iterator[Loader]:
    """Yield the optional loaders of each framework that a word of `program` names, as in `python -m flask`."""
    words = set(map(os.path.basename, program.argv))
    for framework in registry.FRAMEWORKS:
        if not words.isdisjoint(framework.programs):
            yield from (_create_loader(each, program.directory) for each in framework.env_loaders if each.is_optional)


def _find_dependency_loaders(program: Program) -> Iterator[Loader]:
    """Yield the loaders of the app's dependencies, any of which `program` may start."""
    directories = [program.directory]
    if program.runs_workspaces:
        for pattern in ("*/package.json", "apps/*/package.json"):
            directories += [manifest.parent for manifest in program.directory.glob(pattern)]
    for directory in directories:
        with suppress(UsageError, OSError):
            frameworks = registry.list_by_npm_packages(read_package_json(directory).dependencies)
            # An app has one framework. The others, such as Vite beside Next.js, only run its tests.
            if descriptor := next((each.env_loaders[0] for each in frameworks if each.env_loaders), None):
                yield _create_loader(descriptor, directory)
    gemfile = _read_source(program.directory / "Gemfile")
    for descriptor in registry.list_env_loaders():
        if descriptor.gem and descriptor.gem in gemfile:
            yield _create_loader(descriptor, program.directory)


def _list_startup_modules(directory: Path) -> list[Path]:
    modules, pending = [], [(str(directory), 0)]
    for current, depth in islice(pending, _MAX_DIRECTORIES):
        with suppress(OSError), os.scandir(current) as children:
            for child in sorted(children, key=lambda child: child.name):
                if _STARTUP_MODULE.fullmatch(child.name):
                    modules.append(Path(child.path))
                elif depth == 0 or (depth < 3 and child.name in _NESTED_DIRECTORIES):
                    if child.is_dir(follow_symlinks=False) and not _SKIPPED_DIRECTORY.fullmatch(child.name):
                        pending.append((child.path, depth + 1))
    return modules


def _read_source(path: Path) -> str:
    """Return the text of `path` without comment lines, or nothing if it is unreadable."""
    try:
        return re.sub(r"(?m)^[ \t]*+(#|//|/?\*).*", "", text_file.read_text(path, errors="replace"))
    except UsageError, OSError, ValueError:
        return ""


class _ModuleScan(NamedTuple):
    imported_loaders: tuple[EnvLoader, ...] = ()
    dialect: Dialect = Dialect.DEVKIT
    files: tuple[tuple[str, bool], ...] = ()  # each name, and whether its path may lead out of the directory
    overrides_env: bool = False


def _list_imported_modules(module: Path) -> list[Path]:
    """Return the project's files that the entry file `module` imports first."""
    source = _read_source(module)
    if module.suffix == ".py":
        names = [name.replace(".", "/") for name in _IMPORTED_PYTHON_MODULE.findall(source)]
    else:
        names = [_SOURCE_SUFFIX.sub("", name) for name in _IMPORTED_MODULE.findall(source) if name.startswith(".")]
    bases = (os.path.normpath(module.parent / name) for name in names[:_MAX_FOLLOWED_IMPORTS])
    return [Path(base + module.suffix) for base in bases if os.path.isfile(base + module.suffix)]


def _scan_module(path: Path) -> _ModuleScan:
    try:
        status = path.stat()
    except OSError, ValueError:
        return _ModuleScan()
    return _scan_module_version(path, (status.st_mtime_ns, status.st_ctime_ns, status.st_size))


@lru_cache(maxsize=1024)
def _scan_module_version(path: Path, _version: tuple[int, ...]) -> _ModuleScan:
    source = _read_source(path)
    imports = set(_IMPORTED_MODULE.findall(source))
    imported_loaders = tuple(
        descriptor
        for descriptor in registry.list_env_loaders()
        if descriptor.import_pattern and any(re.fullmatch(descriptor.import_pattern, name) for name in imports)
    )
    dialect = next((dialect for pattern, dialect in LIBRARY_DIALECTS.items() if re.search(pattern, source)), None)
    if not dialect:
        return _ModuleScan(imported_loaders)
    files = []
    for literal in _FILE_LITERAL.finditer(source):
        prefix = source[max(0, literal.start() - 80) : literal.start()].rpartition("\n")[2]
        files.append((re.sub(r"\$?\{.*?\}", "development", literal[1]), ".." in prefix or "parent" in prefix))
    if _DEFAULT_FILE_CALL.search(source):
        files.append((".env", dialect is Dialect.PYTHON))  # python-dotenv searches upwards
    return _ModuleScan(imported_loaders, dialect, tuple(files), bool(_OVERRIDE_OPTION.search(source)))
