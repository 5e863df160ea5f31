"""Detects Python apps by the instance of a framework's app class. Their code is read, never run."""

import re
from pathlib import Path

from devkit.core.text_file import read_text_or_empty
from devkit.frameworks import registry
from devkit.frameworks.descriptor import AppClass, AppObject, AppRole, Framework
from devkit.project.dev_command import insert_interpreter
from devkit.scaffold.app import DetectedApp
from devkit.scaffold.python_project import PythonProject

_FACTORY_NAMES = "create_app|make_app|get_application"
_FACTORY_WITHOUT_ARGUMENTS = re.compile(rf"^def ({_FACTORY_NAMES})\((?!\s*\w+\s*[,)])", re.M)
_ENTRY_MODULES = ("main", "app", "wsgi", "asgi", "server", "api", "run", "manage", "__init__")
_MAX_DEPTH = 3

type _AppType = tuple[Framework, AppClass]


def detect_python_apps(
    file_names: dict[Path, set[str]], root: Path, other_apps: list[DetectedApp]
) -> list[DetectedApp]:
    """Return at most one app for each Python project from which no other app is installed."""
    modules_by_project: dict[Path, list[Path]] = {}
    for directory, names in file_names.items():
        if modules := [directory / name for name in sorted(names) if name.endswith(".py") and not _is_test(name)]:
            project_directory = PythonProject.find_nearest(directory, root, default=root).directory
            if len(directory.relative_to(project_directory).parts) <= _MAX_DEPTH:
                modules_by_project.setdefault(project_directory, []).extend(modules)
    apps: list[DetectedApp] = []
    for directory, modules in modules_by_project.items():
        is_taken = any(app.install.python_command and app.install.directory == directory for app in other_apps + apps)
        if not is_taken and (app := _detect_app(PythonProject(directory, root), modules)):
            apps.append(app)
    return apps


def _is_test(name: str) -> bool:
    return name.startswith(("test_", "conftest")) or name.endswith("_test.py")


def _detect_app(project: PythonProject, modules: list[Path]) -> DetectedApp | None:
    app_types = {each.app_class.name: (each, each.app_class) for each in registry.FRAMEWORKS if each.app_class}
    class_names = "|".join(app_types)
    assignment = re.compile(rf"^(\w+)[ \t]*(?::[^=\n]+)?=[ \t]*(?:\w+\.)?(?:{class_names}|{_FACTORY_NAMES})\(", re.M)
    types_by_module: dict[Path, _AppType] = {}
    app_objects = []
    for module in modules:
        source = read_text_or_empty(module)
        call = re.search(rf"\b({class_names})\(", source)
        if call and re.search(rf"^\s*(from|import) {app_types[call[1]][1].module}\b", source, re.M):
            types_by_module[module] = app_types[call[1]]
        instance = assignment.search(source)
        factory = _FACTORY_WITHOUT_ARGUMENTS.search(source) if module in types_by_module else None
        if match := instance or factory:
            app_objects.append(
                AppObject(project_directory=project.directory, file=module, name=match[1], is_factory=not instance)
            )
    if not (types_by_module and app_objects):
        return None
    app_object = min(app_objects, key=_rank_app_object)
    # A module that only calls a factory does not name the framework.
    framework, app_class = types_by_module.get(app_object.file) or next(iter(types_by_module.values()))
    return _build_app(project, framework, app_class, app_object)


def _rank_app_object(app: AppObject) -> tuple[bool, bool, int, int, Path]:
    """Prefer a conventional module name, then an instance to a factory, then the shallowest module."""
    is_conventional = app.file.stem in _ENTRY_MODULES
    name_index = _ENTRY_MODULES.index(app.file.stem) if is_conventional else len(_ENTRY_MODULES)
    return not is_conventional, app.is_factory, len(app.file.parts), name_index, app.file


def _build_app(project: PythonProject, framework: Framework, app_class: AppClass, app: AppObject) -> DetectedApp:
    requirements = app_class.requirements
    missing = tuple(name for name, pattern in requirements.items() if not re.search(pattern, project.manifest_text))
    install = project.build_install(missing)
    python = install.get_python_command(project.directory)
    return DetectedApp(
        framework=framework,
        directory=project.directory,
        role=framework.role or AppRole.SERVER_RENDERED,
        command=insert_interpreter(app_class.build_dev_command(app), python),
        install=install,
        check_commands=[insert_interpreter(project.test_command, python)] if project.test_command else [],
        notes=project.list_notes(requirements),
    )
