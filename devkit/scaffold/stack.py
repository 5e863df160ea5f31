"""Detects a repository's apps and their installs, and drafts the config that runs them."""

import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from devkit.core.errors import UsageError
from devkit.frameworks import registry
from devkit.frameworks.descriptor import AppRole
from devkit.project import config_sources, schema
from devkit.project.config import Config, Service
from devkit.scaffold import config_draft, entry_file_apps, installs, node_apps, python_apps, source_tree
from devkit.scaffold.app import DetectedApp
from devkit.scaffold.installs import InstallSpec
from devkit.scaffold.setup_files import uses_mise

_SAMPLE_DIRECTORY = re.compile(
    r"examples?|samples?|demos?|_*fixtures?_*|_*tests?_*|testdata|e2e|templates?|dist|build", re.I
)
_FRONTEND_DIRECTORY = re.compile(r"web|www|app|site|frontend|client|ui")
_PRODUCTION_WORDS = r"\b(start|preview|serve|build|dist)\b"
# Amp reads its file too, so a devkit.toml beside it would be a second list of the same services.
PRESERVED_SOURCES = (config_sources.CONFIG_FILE, ".amp/services.yaml")


class DetectedStack(Struct):
    source: str  # the file that lists the services, if there is one
    config: Config
    apps: list[DetectedApp]
    installs: list[InstallSpec]
    raw_config: config_sources.RawConfig | None  # the devkit.toml to write
    notes: list[str]
    unreadable: dict[str, str]  # the error of each package.json that cannot be parsed

    def list_tools(self, root: Path) -> list[str]:
        mise = ["mise"] if uses_mise(root) else []
        return list(dict.fromkeys([*mise, *(tool for install in self.installs for tool in install.tools)]))


def detect_stack(root: Path) -> DetectedStack:
    all_directories = source_tree.list_source_directories(root)
    app_directories = {
        path: names
        for path, names in all_directories.items()
        if not any(map(_SAMPLE_DIRECTORY.fullmatch, path.relative_to(root).parts))
    }
    apps, unreadable = _detect_apps(app_directories, root)
    source, listed = config_sources.read_service_list(root) or ("", _read_nested_procfiles(app_directories, root, apps))
    if not (apps or listed or unreadable):
        apps, unreadable = _detect_apps(all_directories, root)
    if not (apps or listed):
        raise _build_no_app_error(root, unreadable)
    install_specs = _list_installs(root, apps, listed, unreadable)
    if listed and source in PRESERVED_SOURCES:
        return DetectedStack(source, listed, apps, install_specs, None, [], unreadable)
    added_apps, notes = apps, []
    if listed and source == "Procfile" and _can_replace_web_process(listed, apps):
        services = {name: service for name, service in listed.services.items() if name != "web"}
        listed = Config(services=services, env_files=listed.env_files)
        notes.append(f"the Procfile's web is for production, so devkit runs the {apps[0].stack} dev server instead")
    elif listed and source:
        added_apps = [app for app in apps if _is_unlisted_auxiliary(app, listed)]
    raw_config, draft_notes = config_draft.draft_config(root, added_apps, listed, install_specs)
    notes += draft_notes + [note for app in added_apps for note in app.notes]
    config = schema.build_config(raw_config, config_sources.CONFIG_FILE)
    return DetectedStack(source, config, apps, install_specs, raw_config, notes, unreadable)


def _can_replace_web_process(procfile: Config, apps: list[DetectedApp]) -> bool:
    """Whether the `web` process of `procfile` is for production, and one of `apps` has a dev server for its pages."""
    if "web" not in procfile.services or not apps or apps[0].role is AppRole.AUXILIARY:
        return False
    server_pattern = registry.build_pattern(lambda framework: framework.production_pattern)
    return bool(re.search(f"{_PRODUCTION_WORDS}|{server_pattern}", procfile.services["web"].command or ""))


def _is_unlisted_auxiliary(app: DetectedApp, listed: Config) -> bool:
    return app.framework.role is AppRole.AUXILIARY and app.stack.lower() not in str(listed.services).lower()


def _read_nested_procfiles(file_names: dict[Path, set[str]], root: Path, apps: list[DetectedApp]) -> Config | None:
    """Return the processes of the subdirectories that have a Procfile and none of `apps`."""
    services: dict[str, Service] = {}
    env_files = []
    for directory, names in file_names.items():
        if not names & {"Procfile", "Procfile.dev"} or any(app.directory.is_relative_to(directory) for app in apps):
            continue
        if listed := config_sources.read_service_list(directory):
            cwd = str(directory.relative_to(root))
            env_files.append(f"{cwd}/.env")
            for name, service in listed[1].services.items():
                qualified_name = f"{config_draft.slugify(directory.name)}-{name}"
                services[config_draft.find_unused_name(services, name, qualified_name)] = replace(service, cwd=cwd)
    return Config(services=services, env_files=[*env_files, *Config().env_files]) if services else None


def _detect_apps(file_names: dict[Path, set[str]], root: Path) -> tuple[list[DetectedApp], dict[str, str]]:
    """Return the apps, the best front service first, and the error of each package.json that cannot be parsed."""
    apps, unreadable = entry_file_apps.detect_entry_file_apps(file_names, root), {}
    apps += python_apps.detect_python_apps(file_names, root, apps)
    for directory in (directory for directory, names in file_names.items() if "package.json" in names):
        try:
            apps += node_apps.detect_node_apps(directory, root)
        except UsageError as error:
            path = str(directory.relative_to(root) / "package.json")
            unreadable[path] = re.sub(r"^.*?package\.json", "it", error.message)
    # A dev script in the root that names no framework most likely starts the apps below it.
    apps = [app for app in apps if app.directory != root or not node_apps.is_launcher(app)] or apps
    apps.sort(key=lambda app: (app.role, app.directory != root, not _FRONTEND_DIRECTORY.fullmatch(app.directory.name)))
    return apps, unreadable


def _list_installs(
    root: Path, apps: list[DetectedApp], listed: Config | None, unreadable: dict[str, str]
) -> list[InstallSpec]:
    """Return the installs of `apps`, of `root` and of the `listed` services: one for each directory and runtime."""
    directories = {root, *((root / service.cwd).resolve() for service in (listed or Config()).services.values())}
    candidates = [app.install for app in apps if app.install.tools]
    for directory in sorted(directories):
        if directory.is_relative_to(root) and str(directory.relative_to(root) / "package.json") not in unreadable:
            candidates += installs.detect_installs(directory, root)
    unique: dict[tuple[Path, str], InstallSpec] = {}
    for install in candidates:
        unique.setdefault((install.directory, install.tools[0]), install)
    return list(unique.values())


def _build_no_app_error(root: Path, unreadable: dict[str, str]) -> UsageError:
    for path, reason in unreadable.items():
        fix = f"correct {path}, then run `devkit init` again"
        return UsageError("bad-config", f"{path} was left alone: {reason}", fix)
    *others, last = (each.name for each in registry.FRAMEWORKS if each.entry_file or each.app_class)
    return UsageError(
        "no-stack",
        f"found no app in {root}: no package.json with a dev script, no {', '.join(others)} or {last} app, "
        "and no Procfile",
        'write a devkit.toml with the lines `[services.web]` and `command = "YOUR SERVER --port $PORT"`, '
        "then run `devkit init` again",
    )
