"""Detects apps that a script of package.json runs."""

import re
from pathlib import Path

from msgspec.structs import replace

from devkit.frameworks import registry
from devkit.frameworks.descriptor import AppRole, Framework
from devkit.frameworks.node_server import NODE_SERVER
from devkit.project import dev_command, shell_syntax
from devkit.project.package_json import PackageJson, read_package_json
from devkit.scaffold import installs, node_database
from devkit.scaffold.app import DetectedApp

_DEV_SCRIPTS = ("dev", "start:dev", "develop")
_CHECK_SCRIPTS = ("test", "lint", "typecheck", "check", "build")
_SCRIPT_RUNNER = re.compile(r"\b(turbo|nx|lerna|concurrently|run-p|npm-run-all|npm|pnpm|yarn|bun)\b")
_BUILD_COMMAND = re.compile(r"(?:vite build|tsc|tsup|rollup|vitest|svelte-package)\b")


def detect_node_apps(directory: Path, root: Path) -> list[DetectedApp]:
    """Raises UsageError if the package.json in `directory` cannot be parsed."""
    package = read_package_json(directory)
    main_app = _detect_main_app(directory, root, package)
    auxiliary_apps = (
        _detect_auxiliary_app(framework, directory, root, package)
        for framework in registry.FRAMEWORKS
        if framework.role is AppRole.AUXILIARY
    )
    return [app for app in (main_app, *auxiliary_apps) if app]


def is_launcher(app: DetectedApp) -> bool:
    """Whether the dev script of `app` runs other scripts or another runtime's server, and no server of its own."""
    if app.framework is not NODE_SERVER:
        return False
    package = read_package_json(app.directory)
    body = package.scripts.get("dev", "")
    other_frameworks = (each for each in registry.FRAMEWORKS if each.role and each.runtime != "javascript")
    runs_other_runtime = any(program in body for framework in other_frameworks for program in framework.programs)
    return not _has_server_library(package) and (runs_other_runtime or bool(_SCRIPT_RUNNER.search(body)))


def _detect_main_app(directory: Path, root: Path, package: PackageJson) -> DetectedApp | None:
    start_scripts = [name for name in ("start", "serve") if _serves_source(package.scripts.get(name, ""), package)]
    script = next((name for name in (*_DEV_SCRIPTS, *start_scripts) if name in package.scripts), None)
    if not script or not (detected := _detect_framework(directory, root, package.scripts[script], package)):
        return None
    app = _build_app(*detected, directory, root, package, dev_command.build_dev_command(directory, script) or "")
    libraries = registry.list_by_npm_packages(package.dependencies)
    return replace(
        app,
        database=node_database.detect_database(directory, package),
        secrets=[key for each in libraries if each.list_secrets for key in each.list_secrets(package.dependencies)],
    )


def _detect_auxiliary_app(
    framework: Framework, directory: Path, root: Path, package: PackageJson
) -> DetectedApp | None:
    """Return an app for the first script, of any name, whose last command is the dev server of `framework`."""
    server = framework.dev_server
    for script, body in package.scripts.items():
        if server and re.search(server.command_pattern, shell_syntax.parse_commands(body)[-1].text):
            command = dev_command.build_script_command(directory, script, server.service_arguments)
            return _build_app(framework, AppRole.AUXILIARY, directory, root, package, command)
    return None


def _serves_source(script_body: str, package: PackageJson) -> bool:
    """A `start` script is often for production, and then runs the output of a build."""
    if _find_dev_server(script_body):
        return True
    runs_server = _has_server_library(package) and re.search(r"\b(node|nodemon|tsx|ts-node|bun)\b", script_body)
    return bool(runs_server) and not re.search(r"\b(dist|build|production)\b", script_body)


def _detect_framework(
    directory: Path, root: Path, script_body: str, package: PackageJson
) -> tuple[Framework, AppRole] | None:
    """Return None for a library's watcher, and for a workspace's script that only starts its members."""
    commands, dev_server = shell_syntax.parse_commands(script_body), _find_dev_server(script_body)
    if len(commands) == 1 and _BUILD_COMMAND.match(commands[0].text):
        return None
    if installs.is_workspace(directory) and not dev_server and _SCRIPT_RUNNER.search(script_body):
        return None
    for framework in registry.FRAMEWORKS:
        # In a workspace, the framework may be a dependency of the root package only.
        is_used = framework is dev_server or not package.dependencies.keys().isdisjoint(framework.npm_packages)
        if not is_used or framework.role is None or framework.role is AppRole.AUXILIARY:
            continue
        if framework.html_entry and not dev_server and _has_server_library(package):
            return NODE_SERVER, AppRole.FRONTEND  # the server runs the bundler as middleware
        if framework.html_entry and not (directory / framework.html_entry).exists() and _has_entry_file(directory):
            return framework, AppRole.AUXILIARY  # it serves only the assets of the other app's pages
        return framework, framework.role
    return (NODE_SERVER, AppRole.API) if directory == root or re.search(r"\bnode(mon)?\b|tsx", script_body) else None


def _find_dev_server(script_body: str) -> Framework | None:
    """Return the framework whose dev server `script_body` names first, even as an argument of another program."""
    offsets = [
        (match.start(), framework)
        for framework in registry.FRAMEWORKS
        if (server := framework.dev_server)
        and server.identifies_app
        and (match := re.search(rf"\b(?:{server.command_pattern})", script_body))
    ]
    return min(offsets, key=lambda item: item[0])[1] if offsets else None


def _has_server_library(package: PackageJson) -> bool:
    return any(framework.role is AppRole.API for framework in registry.list_by_npm_packages(package.dependencies))


def _has_entry_file(directory: Path) -> bool:
    return any((directory / entry_file.path).exists() for _, entry_file in registry.list_entry_files())


def _build_app(
    framework: Framework, role: AppRole, directory: Path, root: Path, package: PackageJson, command: str
) -> DetectedApp:
    check_commands = [
        dev_command.build_script_command(directory, name)
        for name in _CHECK_SCRIPTS
        if name in package.scripts and "no test specified" not in package.scripts[name]
    ]
    return DetectedApp(
        framework=framework,
        directory=directory,
        role=role,
        command=command,
        install=installs.build_node_install(directory, root),
        check_commands=check_commands,
    )
