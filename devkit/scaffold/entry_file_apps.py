"""Detects apps by a framework's entry file, such as Django's manage.py. Their code is read, never run."""

import re
from pathlib import Path

from msgspec.structs import replace

from devkit.core.text_file import read_text_or_empty
from devkit.frameworks import registry
from devkit.frameworks.descriptor import AppRole, AppSettings, AppSource, EntryFile, Framework
from devkit.project.dev_command import insert_interpreter
from devkit.scaffold import installs
from devkit.scaffold.app import DetectedApp
from devkit.scaffold.python_project import PythonProject


def detect_entry_file_apps(file_names: dict[Path, set[str]], root: Path) -> list[DetectedApp]:
    """Return an app for each entry file in `file_names`, which lists the files of each source directory."""
    return [
        _build_app(framework, entry_file, directory, file_names, root)
        for directory in file_names
        for framework, entry_file in registry.list_entry_files()
        if (path := directory / entry_file.path).name in file_names.get(path.parent, ())
        and re.search(entry_file.content_pattern, read_text_or_empty(path), re.I)
    ]


def _build_app(
    framework: Framework, entry_file: EntryFile, directory: Path, file_names: dict[Path, set[str]], root: Path
) -> DetectedApp:
    project = PythonProject.find_nearest(directory, root, default=directory) if framework.runtime == "python" else None
    source = AppSource(
        directory=directory,
        file_names={path: names for path, names in file_names.items() if path.is_relative_to(directory)},
        manifest_text=project.manifest_text if project else "",
    )
    settings = entry_file.inspect_app(source) if entry_file.inspect_app else AppSettings()
    python, notes, test_command = "", [], settings.test_command
    if project:
        install = project.build_install(() if project.has_manifest else settings.requirements)
        python = install.get_python_command(directory)
        notes = project.list_notes([framework.name])
        test_command = project.test_command or test_command
    else:
        install = installs.find_install(directory, root, framework.runtime)
    return DetectedApp(
        framework=framework,
        directory=directory,
        role=framework.role or AppRole.SERVER_RENDERED,
        command=insert_interpreter(entry_file.dev_command, python),
        install=install,
        database=replace(
            settings.database,
            migrate_command=insert_interpreter(settings.database.migrate_command, python),
            seed_command=insert_interpreter(settings.database.seed_command, python),
        ),
        check_commands=[insert_interpreter(test_command, python)] if test_command else [],
        notes=[*notes, *settings.notes],
    )
