"""Runs `manage.py ARGS`, and exits before it connects to a database that devkit does not manage.

The app's interpreter runs this file, so it must work on Python 3.9 and import nothing of devkit.
"""

from __future__ import annotations

import json
import os
import runpy
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any, NoReturn

POLICY = json.loads(os.environ["DEVKIT_DATABASE_GUARD"])
_LIBPQ_VARIABLES = {"host": "PGHOST", "hostaddr": "PGHOSTADDR", "port": "PGPORT", "service": "PGSERVICE"}


def refuse_connection(host: str, port: str = "") -> NoReturn:
    """Exit without an exception, which the app could catch."""
    variables = [key for key, value in os.environ.items() if port and f"@{host}:{port}/" in value]
    variables = variables or [key for key, value in os.environ.items() if f"@{host}/" in value]
    with open(POLICY["report"], "w") as file:
        json.dump({"target": f"{host}:{port}" if port else host, "variables": variables}, file)
    sys.stdout.flush()
    os._exit(1)


def check_server(host: object, port: object) -> None:
    if host not in POLICY["hosts"] or str(port) not in map(str, POLICY["ports"]):
        refuse_connection(str(host or "localhost"), str(port or ""))


def check_libpq_parameters(parameters: Mapping[str, object]) -> None:
    resolved = {key: parameters.get(key) or os.environ.get(variable) for key, variable in _LIBPQ_VARIABLES.items()}
    if resolved["service"] and not (parameters.get("host") and parameters.get("port")):
        refuse_connection(f"the libpq service {resolved['service']}")
    check_server(resolved["hostaddr"] or resolved["host"], resolved["port"])


def check_django_connection(connection: Any) -> None:
    settings = connection.settings_dict
    if connection.vendor == "postgresql":
        check_libpq_parameters(connection.get_connection_params())
    elif connection.vendor != "sqlite":
        refuse_connection(str(settings.get("HOST") or "localhost"), str(settings.get("PORT") or ""))
    elif not connection.is_in_memory_db():
        name = str(settings["NAME"])
        path = os.path.realpath(name[5:].partition("?")[0] if name.startswith("file:") else name)
        if not path.startswith(os.path.join(POLICY["root"], "")):
            refuse_connection(path)


def guard_django() -> None:
    """Wrap `connect` on each instance, since a third-party backend may override the method."""
    wrapper_class = import_module("django.db.backends.base.base").BaseDatabaseWrapper
    initialize = wrapper_class.__init__

    def initialize_guarded(self: Any, *args: Any, **kwargs: Any) -> None:
        initialize(self, *args, **kwargs)

        def connect_guarded() -> Any:
            check_django_connection(self)
            return type(self).connect(self)

        self.connect = connect_guarded

    wrapper_class.__init__ = initialize_guarded


def guard_driver(module_name: str, get_dsn_parser: Callable[[Any], Callable[[str], dict[str, str]]]) -> None:
    """Cover a seed command or data migration that calls the PostgreSQL driver directly."""
    try:
        driver: Any = import_module(module_name)
    except ImportError:
        return
    connect = driver.connect

    def connect_guarded(*args: Any, **kwargs: Any) -> Any:
        dsn = args[0] if args else kwargs.get("conninfo") or kwargs.get("dsn")
        check_libpq_parameters({**get_dsn_parser(driver)(dsn or ""), **kwargs})
        return connect(*args, **kwargs)

    driver.connect = connect_guarded


if __name__ == "__main__":
    del sys.argv[0]
    script_directory = os.path.dirname(os.path.realpath(sys.argv[0]))
    guard_directory = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [script_directory if entry == guard_directory else entry for entry in sys.path]
    guard_django()
    guard_driver("psycopg", lambda driver: driver.conninfo.conninfo_to_dict)
    guard_driver("psycopg2", lambda driver: driver.extensions.parse_dsn)
    runpy.run_path(os.path.abspath(sys.argv[0]), run_name="__main__")
