"""Chooses the values of env files that devkit exports.

A loader lets an exported variable override its files. So a value is exported only if no loader reads its file, or if
the loader would arrive at the same value.
"""

import os
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from itertools import product
from pathlib import Path

from devkit.core import text_file
from devkit.core.errors import UsageError
from devkit.frameworks import registry
from devkit.frameworks.descriptor import Dialect
from devkit.project import Project, envfile
from devkit.project.checkout import FRAMEWORK_ENV_FILES
from devkit.project.env_loaders import LoadedFiles, Loader, LoaderDetector
from devkit.project.envfile import Entry


class EnvExports:
    """Caches what it reads, so use an instance for one operation only."""

    def __init__(self, project: Project, caller_env: Mapping[str, str]) -> None:
        self._project = project
        self._declared_keys = {*project.config.secrets, *project.config.required}
        self._listed_paths = [Path(os.path.normpath(project.root / name)) for name in project.config.env_files]
        self._detector = LoaderDetector(project.root)
        self._entries: dict[str, list[tuple[Path, Entry]]] = {}
        self._loaded_files: dict[str, LoadedFiles] = {}
        # `SECRET=` is a blank to fill in, and must not hide a value from elsewhere.
        self.caller_env = {key: value for key, value in caller_env.items() if value or key not in self._declared_keys}

    def read_entries(self, cwd: str = ".") -> list[tuple[Path, Entry]]:
        """Return all of `env_files`, after the declared keys of the other env files in the root and in `cwd`."""
        if cwd not in self._entries:
            entries = []
            if needed_keys := self._declared_keys - self.caller_env.keys():
                for directory, name in product(dict.fromkeys((".", cwd)), FRAMEWORK_ENV_FILES):
                    path = Path(os.path.normpath(self._project.root / directory / name))
                    entries += [
                        (path, entry) for entry in envfile.read_entries(path, strict=False) if entry.key in needed_keys
                    ]
            entries += [(path, entry) for path in self._listed_paths for entry in self._read_listed_file(path)]
            self._entries[cwd] = [
                (path, entry) for path, entry in entries if entry.value or entry.key not in self._declared_keys
            ]
        return self._entries[cwd]

    def resolve_entries(self, cwd: str, overrides: Mapping[str, str]) -> dict[str, str]:
        """Return the values of `read_entries(cwd)` as written, whatever a loader or the caller would override."""
        entries = [entry for _, entry in self.read_entries(cwd)]
        try:
            return envfile.resolve_entries(entries, self.caller_env, overrides)
        except UsageError:
            if not self._project_loaders:
                raise
            return envfile.resolve_entries(entries, self.caller_env, overrides, strict=False)

    def select_values(
        self, name: str | None, provided: Mapping[str, str], command: str = "", *, for_server: bool = False
    ) -> dict[str, str]:
        """Return the values to export to the server of service `name`, or else to `command`, which may be unknown."""
        service = self._project.config.services[name] if name else None
        cwd, overrides = service.cwd if service else ".", {**self.caller_env, **provided}
        values = {key: value for key, value in self.resolve_entries(cwd, overrides).items() if key not in overrides}
        if not values:
            return {}
        if name and service and service.command:
            loaded, runs_loader = self._detect_for_service(name), for_server
        else:
            directory = self._project.context.cwd
            loaded = self._detector.detect_loaders(command, directory, scan_directory=False)
            if not (runs_loader := bool(loaded.loaders)):
                loaded = LoadedFiles(self._project_loaders)
        sources = {entry.key: path for path, entry in self.read_entries(cwd) if entry.key in values}
        choices: dict[str, set[str | None]] = {}
        for loader in loaded.loaders:
            for key, choice in self._choose_values(loader, sources, values, overrides, runs_loader):
                choices.setdefault(key, set()).add(choice)
        selected = {}
        for key, value in values.items():
            first, *others = choices.get(key, [value])
            if key in self._declared_keys:
                first = value if others else first
            elif others or (runs_loader and sources[key] in loaded.certain_paths):
                first = None
            if first is not None:
                selected[key] = first
        return selected

    def find_overriding_keys(self, keys: Collection[str]) -> dict[str, str]:
        """Return those of `keys` that a service's loader sets even if they are exported, each with its file name."""
        names = self._project.config.services if keys else ()
        loaders = {loader for name in names for loader in self._detect_for_service(name).loaders}
        paths = sorted({path for loader in loaders if loader.overrides_env for path in loader.paths})
        return {
            entry.key: path.name
            for path in paths
            for entry in envfile.read_entries(path, strict=False)
            if entry.key in keys
        }

    def _choose_values(
        self,
        loader: Loader,
        sources: Mapping[str, Path],
        values: Mapping[str, str],
        overrides: Mapping[str, str],
        runs_loader: bool,
    ) -> Iterator[tuple[str, str | None]]:
        """Yield each key that `loader` decides, with the value to export, or None to leave the key to `loader`."""
        entries = [
            entry for path in loader.paths for entry in envfile.read_entries(path, strict=False, dialect=loader.dialect)
        ]
        loader_values = envfile.resolve_entries(entries, {}, overrides, strict=False)
        definitions: dict[str, list[tuple[Path, Entry]]] = {}
        for path in loader.paths:
            for entry in envfile.read_entries(path, strict=False):
                definitions.setdefault(entry.key, []).append((path, entry))
        mode_dependent_keys = _find_mode_dependent_keys(loader)
        public_prefixes = registry.list_public_env_prefixes()
        ranks = {path.name: index for index, path in enumerate(loader.paths)}
        for key in sources.keys() & definitions.keys():
            source, loader_value = sources[key], loader_values.get(key, values[key])
            last_path, last_entry = definitions[key][-1]
            # For an app in a subdirectory, the root's `.env.local` ranks just below the app's own.
            if source not in loader.paths and ranks[last_path.name] < ranks.get(source.name, len(loader.paths)):
                continue
            is_exposed = loader.sets_process_env or key.startswith(public_prefixes)
            is_ambiguous = not loader.has_known_order and len({entry.value for _, entry in definitions[key]}) > 1
            may_differ = is_exposed and (is_ambiguous or not last_entry.is_portable)
            if key in self._declared_keys:
                # Next.js expands an exported value again.
                expands = loader.sets_process_env and loader.dialect is Dialect.NODE_EXPAND and "$" in loader_value
                yield key, None if runs_loader and expands else loader_value or values[key]
            elif key in mode_dependent_keys or (runs_loader and may_differ):
                yield key, None
            else:
                yield key, loader_value if is_exposed or last_path != source else values[key]

    def _detect_for_service(self, name: str) -> LoadedFiles:
        service = self._project.config.services[name]
        if name not in self._loaded_files:
            self._loaded_files[name] = self._detector.detect_loaders(
                service.command or "", self._project.root / service.cwd
            )
        return self._loaded_files[name]

    @cached_property
    def _project_loaders(self) -> tuple[Loader, ...]:
        """The loaders of any service that read one of `env_files`."""
        loaders = (each for name in self._project.config.services for each in self._detect_for_service(name).loaders)
        return tuple(loader for loader in dict.fromkeys(loaders) if set(loader.paths) & set(self._listed_paths))

    def _read_listed_file(self, path: Path) -> tuple[Entry, ...]:
        """A line that devkit cannot parse is an error only in a file that no service loads itself."""
        try:
            return envfile.read_entries(path)
        except UsageError:
            if not any(path in loader.paths for loader in self._project_loaders):
                raise
            text_file.read_text(path, errors="replace")  # raises for UTF-16, which no loader reads either
            return envfile.read_entries(path, strict=False)


def _find_mode_dependent_keys(loader: Loader) -> set[str]:
    """Return the bundler keys for which some mode overrides `.env.local`, as `.env.production` does in a Vite build."""
    if not loader.has_known_order or loader.paths[-1].suffix != ".local":
        return set()
    overriding_paths = [
        path
        for path in envfile.list_files(loader.paths[-1].parent)
        if path.name not in (".env", envfile.LOCAL_FILE) and (path.suffix == ".local" or not loader.sets_process_env)
    ]
    keys = {entry.key for path in overriding_paths for entry in envfile.read_entries(path, strict=False)}
    public_prefixes = registry.list_public_env_prefixes()
    return {key for key in keys if key.startswith(public_prefixes)}
