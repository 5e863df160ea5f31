"""Finds a Flask or Starlette app object, starting from the command line of the server that runs it."""

from __future__ import annotations

import ast
import contextlib
import importlib
import importlib.util
import inspect
import os
import re
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any, NoReturn

from .protocol import LoginRequest, create_option_error
from .source import read_module_source

_TARGET = re.compile(r"[A-Za-z_][\w./-]*:[A-Za-z_][\w.]*(\(.*\))?")
_FACTORY = re.compile(r"(create|make|get|build|init)_\w*?(app|application)|app_factory")
_DEFAULT_APP_FILES = (
    "wsgi.py",
    "app.py",
    "app/__init__.py",
    "main.py",
    "api.py",
    "app/main.py",
    "app/app.py",
    "app/api.py",
)
_SERVERS = ("flask", "uvicorn", "fastapi", "gunicorn", "hypercorn", "daphne", "granian", "waitress", "debugpy")


class _ServerStartIntercepted(BaseException):
    """The module starts its server as it is imported."""


def intercept_server_start(*arguments: Any, **options: Any) -> NoReturn:
    """Replaces `Flask.run` and `uvicorn.run`."""
    raise _ServerStartIntercepted(arguments[0] if arguments else options["app"], dict(sys.modules))


def get_flag_value(argv: list[str], *names: str) -> str | None:
    for index, argument in enumerate(argv):
        name, equals, value = argument.partition("=")
        if name in names:
            return value if equals else "".join(argv[index + 1 : index + 2])
    return None


def load_app(login: LoginRequest, app_class: type) -> Any:
    """The app, or middleware around it, in which `iterate_app_layers` finds the instance of `app_class`."""
    if directory := get_flag_value(login.argv, "--app-dir", "--pythonpath", "--chdir"):
        sys.path.insert(0, os.path.abspath(directory))
    if env_file := get_flag_value(login.argv, "--env-file", "-e"):
        with contextlib.suppress(ImportError):
            importlib.import_module("dotenv").load_dotenv(env_file)
    tried_targets = []
    for target in [login.options["app"]] if "app" in login.options else _list_import_targets(login.argv):
        tried_targets.append(target)
        if (app := _load_target(target, app_class)) is not None:
            return app
    location = f" in {', '.join(tried_targets)}" if tried_targets else ""
    raise create_option_error(
        f"found no {app_class.__name__} app{location}", 'app = "module:name" or "module:create_app()"'
    )


def iterate_app_layers(app: Any) -> Iterator[Any]:
    """An app and what it wraps, from the outside in."""
    for _ in range(50):
        yield app
        attributes = getattr(app, "__dict__", {})
        app = attributes.get("app") or attributes.get("other_asgi_app") or attributes.get("wsgi_application")
        if app is None:
            return


def _list_import_targets(argv: list[str]) -> Iterator[str]:
    if app_name := get_flag_value(argv, "--app", "-A") or os.environ.get("FLASK_APP"):
        file = next((argument for argument in argv[1:] if argument.endswith(".py")), None)
        yield f"{file}:{app_name}" if file and app_name.isidentifier() else app_name  # `fastapi dev FILE --app NAME`
    yield from (
        argument for argument in argv if _TARGET.fullmatch(argument) and not argument.startswith(("unix:", "python:"))
    )
    module = get_flag_value(argv, "-m")
    if module and module.partition(".")[0] not in _SERVERS:
        spec = importlib.util.find_spec(module)
        yield f"{module}.__main__" if spec and spec.submodule_search_locations else module
    yield from (
        argument
        for argument in argv
        if argument.endswith(".py") and "-packages" not in argument and "conf" not in argument
    )
    with contextlib.suppress(OSError), open("pyproject.toml", encoding="utf-8") as project:
        yield from re.findall(r"\[tool\.fastapi\][^[]*?entrypoint\s*=\s*[\"'](.+?)[\"']", project.read())
    yield from filter(os.path.isfile, _DEFAULT_APP_FILES)


def _load_target(target: str, app_class: type) -> Any:
    name, _, expression = target.partition(":")
    try:
        module = _import_module(name)
        if not expression:
            return _find_app_in_module(module, app_class)
        node = ast.parse(expression, mode="eval").body
        if isinstance(node, ast.Call):
            options = {str(option.arg): ast.literal_eval(option.value) for option in node.keywords}
            return getattr(module, ast.unparse(node.func))(*map(ast.literal_eval, node.args), **options)
        return _coerce_to_app(getattr(module, expression, None), app_class)
    except _ServerStartIntercepted as interception:
        app, modules = interception.args
        sys.modules.update(modules)  # Python removes a module whose import raised
        return _load_target(app, app_class) if isinstance(app, str) else _coerce_to_app(app, app_class)


def _import_module(name: str) -> ModuleType:
    """A file is imported by the name that it has in its package, so that the app's own imports find the same module."""
    if name.endswith(".py") or "/" in name:
        directory, name = os.path.split(os.path.abspath(re.sub(r"(/__init__)?\.py$", "", name)))
        sys.path.append(directory)
        while os.path.isfile(os.path.join(directory, "__init__.py")) and directory != os.getcwd():
            directory, package = os.path.split(directory)
            name = f"{package}.{name}"
        sys.path.insert(0, directory)
    return importlib.import_module(name)


def _coerce_to_app(value: Any, app_class: type) -> Any:
    if inspect.isfunction(value):
        try:
            inspect.signature(value).bind()
        except TypeError:
            example = f"app = \"{value.__module__}:{value.__name__}('development')\""
            raise create_option_error(
                f"{value.__name__} needs arguments, and devkit cannot tell which", example
            ) from None
        value = value()
    return value if any(isinstance(layer, app_class) for layer in iterate_app_layers(value)) else None


def _find_app_in_module(module: ModuleType, app_class: type) -> Any:
    names = vars(module)
    for value in (names.get("app"), names.get("application")):
        if (
            not inspect.isfunction(value)
            and not inspect.ismodule(value)
            and _coerce_to_app(value, app_class) is not None
        ):
            return value
    for value in names.values():
        if issubclass(type(value), app_class):
            return value
    if (app := _call_main_block_factory(module, app_class)) is not None:
        return app
    for name, value in names.items():
        if inspect.isfunction(value) and _FACTORY.fullmatch(name):
            return _coerce_to_app(value, app_class)
    import_string = re.search(r"(?:run|Config)\(\s*(?:app\s*=\s*)?[\"']([\w.]+:\w+)[\"']", read_module_source(module))
    return _load_target(import_string[1], app_class) if import_string else None


def _call_main_block_factory(module: ModuleType, app_class: type) -> Any:
    """The factory's call in the `__main__` block, whose arguments choose the settings.

    Of the rest of the block, only the imports and the assignments that the call reads are run.
    """
    blocks = [node for node in ast.parse(read_module_source(module)).body if isinstance(node, ast.If)]
    lines = [line for block in blocks if "__main__" in ast.unparse(block.test) for line in block.body]
    for index, line in enumerate(lines):
        for call in (node for node in ast.walk(line) if isinstance(node, ast.Call)):
            if not _FACTORY.fullmatch(ast.unparse(call.func).rpartition(".")[2]):
                continue
            needed_names, statements = _collect_names(call), []
            for earlier in reversed(lines[:index]):
                assigns_needed_name = isinstance(earlier, ast.Assign) and needed_names & _collect_names(
                    earlier.targets[0]
                )
                if assigns_needed_name or isinstance(earlier, (ast.Import, ast.ImportFrom)):
                    statements.append(ast.unparse(earlier))
                    needed_names |= _collect_names(earlier)
            scope = dict(vars(module))
            with contextlib.suppress(NameError, AttributeError, SystemExit):  # it needs more of the block
                exec("\n".join(reversed(statements)), scope)
                return _coerce_to_app(eval(ast.unparse(call), scope), app_class)
    return None


def _collect_names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
