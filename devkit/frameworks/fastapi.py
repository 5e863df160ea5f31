"""FastAPI, and Starlette's sessions, which it uses."""

import re
import shlex
from pathlib import Path

from devkit.core.text_file import read_text_or_empty
from devkit.frameworks.descriptor import AppClass, AppObject, AppRole, DevServer, Framework, LoginAdapter


def _build_dev_command(app: AppObject) -> str:
    import_root = _find_import_root(app)
    module = ".".join(app.file.relative_to(import_root).with_suffix("").parts).removesuffix(".__init__")
    arguments = [f"{module}:{app.name}"]
    if import_root != app.project_directory:
        arguments += ["--app-dir", str(import_root.relative_to(app.project_directory))]
    if app.is_factory:
        arguments.append("--factory")
    return f"{{python}} -m uvicorn {shlex.join(arguments)} --reload --port $PORT"


def _find_import_root(app: AppObject) -> Path:
    """Return the directory that the imports of `app.file` expect on `sys.path`."""
    directory = app.file.parent
    while directory != app.project_directory and (directory / "__init__.py").exists():
        directory = directory.parent
    # A namespace package has no __init__.py, so only its imports identify it.
    package_import = rf"^(from \.|(from|import) {re.escape(directory.name)}\b)"
    may_be_package = directory == app.file.parent != app.project_directory
    if may_be_package and re.search(package_import, read_text_or_empty(app.file), re.M):
        return directory.parent
    return directory


FASTAPI = Framework(
    name="FastAPI",
    runtime="python",
    programs=("fastapi", "uvicorn"),
    role=AppRole.API,
    app_class=AppClass(
        module="fastapi",
        name="FastAPI",
        requirements={"fastapi": "fastapi", "uvicorn": r"uvicorn|fastapi\["},  # its extras include uvicorn
        build_dev_command=_build_dev_command,
    ),
    service_name="api",
    dev_server=DevServer(command_pattern=r"fastapi dev\b", reload_mode="restart"),
    login=LoginAdapter(
        name="starlette",
        runtime="python",
        script="run.py",
        source_suffix=".py",
        source_pattern=r"^\s*(from|import) starlette\.middleware(\.sessions| import .*sessions)",
        command_pattern="uvicorn|fastapi",
    ),
)
