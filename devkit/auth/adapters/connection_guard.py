"""Ends a sign-in process before it resolves or connects to a database host on another machine.

DEVKIT_CONNECTION_GUARD holds the settings (`GuardSettings` in `database_policy.py`), and names the file to which
events are appended. `connection_guard.cjs` is the same for Node. This module imports no sibling, as
`preload/sitecustomize.py` loads it alone.
"""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import inspect
import ipaddress
import json
import os
import re
import socket
import sys
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

_DRIVERS = {
    *("psycopg", "pg8000", "asyncpg", "pymysql", "mysql", "aiomysql", "asyncmy", "pytds", "oracledb"),
    *("redis", "valkey", "pymemcache", "memcache", "pymongo", "cassandra", "neo4j"),
}
_ODBC_SERVER = re.compile(r"(?:^|;)\s*(?:server|host|data source)\s*=\s*(?:tcp:)?(?!\()([^;,\\]+)", re.I)
_settings: dict[str, Any] = {}
_allowed_addresses: set[str] = set()  # what the permitted host names resolved to
_blocks_other_hosts = False
_found_database = False


def install_guard() -> None:
    if _settings or "DEVKIT_CONNECTION_GUARD" not in os.environ:
        return
    _settings.update(json.loads(os.environ["DEVKIT_CONNECTION_GUARD"]))
    _patch_socket()
    sys.meta_path.insert(0, _PatchingFinder())


def block_other_hosts() -> None:
    """Call once the app is loaded. Unless its database is known, any remote host may be one, reached over HTTP."""
    global _blocks_other_hosts
    _blocks_other_hosts = not _found_database


def check_database(hosts: Any) -> None:
    """Exit unless every host in the comma-separated `hosts` is permitted. No `except` of the app can prevent that."""
    for host in str(hosts or "").split(","):
        if not _is_permitted(host):
            _report_event("refused", host.strip())
            os._exit(1)


def record_database() -> None:
    """Report that the app's database was found and checked, so that weaker evidence is not consulted."""
    global _found_database
    if not _found_database:
        _found_database = True
        _report_event("checked", "")


def check_location(location: Any) -> None:
    """`location` is a URL, `host:port` or a socket path, or several of them as a list or separated by `,` or `;`."""
    for entry in location if isinstance(location, (list, tuple)) else [str(location or "")]:
        scheme, _, remainder = str(entry).rpartition("://")
        if scheme in ("unix", "file") or remainder.startswith(("unix:", "/")):
            continue
        for address in re.split(r"[,;]", re.split(r"[/?]", remainder.rpartition("@")[2])[0]):
            check_database(re.sub(r"^([^:]*|\[.*\]):\d*$", r"\1", address.strip()))


def check_libpq(parameters: Mapping[str, Any]) -> None:
    """Check the hosts that libpq derives from `parameters`, a service file and the PG* variables, in that order."""
    merged = {key: value for key, value in parameters.items() if value}
    if service := merged.get("service") or os.environ.get("PGSERVICE"):
        import configparser

        file = configparser.ConfigParser(interpolation=None, strict=False)
        user_file = os.environ.get("PGSERVICEFILE") or os.path.expanduser("~/.pg_service.conf")
        file.read(
            [os.path.join(os.environ.get("PGSYSCONFDIR", "/etc/postgresql-common"), "pg_service.conf"), user_file]
        )
        merged = {**(file[service] if service in file else {}), **merged}
    address = merged.get("hostaddr") or os.environ.get("PGHOSTADDR")
    check_database(address or merged.get("host") or os.environ.get("PGHOST"))
    record_database()


def check_django_database(database: Mapping[str, Any]) -> None:
    """`database` is one entry of `settings.DATABASES`."""
    engine, options = str(database.get("ENGINE")), database.get("OPTIONS") or {}
    if engine in ("django.db.backends.sqlite3", "django.db.backends.dummy"):
        record_database()
    elif re.search("postg|psycopg", engine):
        check_libpq({**options, "host": database.get("HOST") or options.get("host")})
    else:
        check_location(options.get("host") or str(database.get("HOST") or "").partition(",")[0])
        name = str(database.get("NAME") or "")
        if "://" in name or ("oracle" in engine and "/" in name):
            check_location(name.lstrip("/"))
        if option_file := options.get("read_default_file"):
            with contextlib.suppress(OSError), open(os.path.expanduser(option_file), errors="replace") as file:
                check_database(",".join(re.findall(r"(?m)^\s*host\s*=\s*[\"']?([^\s\"']+)", file.read())))
        record_database()


def check_engine(engine: Any) -> None:
    """`engine` is a synchronous SQLAlchemy engine."""
    hosts = engine.url.query.get("host") or engine.url.host
    for host in hosts if isinstance(hosts, tuple) else [hosts]:
        if engine.name == "postgresql" and not host:
            check_libpq(engine.url.query)
        else:
            check_database(re.sub(r"^([^:]*):\d+$", r"\1", host or ""))
    _check_odbc(engine.url.query.get("odbc_connect", ""))
    record_database()


def _check_odbc(connection_string: str = "", *_: Any, **options: Any) -> None:
    check_database(",".join(host for host in _ODBC_SERVER.findall(connection_string) if host != "."))
    check_location(options.get("server") or options.get("host"))


def _is_permitted(host: str) -> bool:
    name = host.strip().strip("[]").lower().rstrip(".")
    for pattern in _settings["allowed_hosts"]:
        if name == pattern or (pattern.startswith("*.") and name.endswith(pattern[1:])):
            return True
    if name.startswith("/"):
        return not name.startswith("/cloudsql/")  # the socket of a proxy to a hosted database
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return name in ("", "localhost", socket.gethostname().lower()) or name.endswith(".localhost")
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified or name in _allowed_addresses


def _report_event(kind: str, host: str) -> None:
    # The file is gone if this process has outlived the login command.
    with contextlib.suppress(OSError), open(_settings["report_path"], "a") as report:
        report.write(json.dumps({"kind": kind, "host": host}) + "\n")


def _is_called_by_driver() -> bool:
    frame = inspect.currentframe()
    while frame and str(frame.f_globals.get("__name__")).partition(".")[0] not in _DRIVERS:
        frame = frame.f_back
    return frame is not None


def _check_connection(host: Any, port: Any) -> None:
    name = os.fsdecode(host or "")
    if _is_permitted(name):
        return
    if str(port) in map(str, _settings["database_ports"]) or name.lower() in _settings["database_hosts"]:
        check_database(name)
    if _is_called_by_driver():
        check_database(name)
    if _blocks_other_hosts:
        _report_event("blocked", name)
        raise ConnectionRefusedError(f"devkit blocked a connection to {name} during sign-in")


def _patch_socket() -> None:
    resolve = socket.getaddrinfo

    @functools.wraps(resolve)
    def getaddrinfo(host: Any, port: Any, *arguments: Any, **options: Any) -> Any:
        _check_connection(host, port)
        results = resolve(host, port, *arguments, **options)
        if host and _is_permitted(os.fsdecode(host)):
            _allowed_addresses.update(str(result[4][0]) for result in results)
        return results

    def check_connect(connection: socket.socket, address: Any) -> None:
        if isinstance(address, tuple) and connection.type == socket.SOCK_STREAM:
            _check_connection(*address[:2])

    socket.getaddrinfo = getaddrinfo
    for method in ("connect", "connect_ex"):
        _call_before(socket.socket, method, check_connect)


def _call_before(owner: Any, name: str, check: Callable[..., None]) -> None:
    """Replace the function `owner.name` by one that first passes its arguments to `check`."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def call_with_check(*arguments: Any, **options: Any) -> Any:
        check(*arguments, **options)
        return original(*arguments, **options)

    setattr(owner, name, call_with_check)


def _patch_psycopg(module: ModuleType) -> None:
    def check_arguments(_: Any, conninfo: str = "", **options: Any) -> None:
        check_libpq({**module.conninfo.conninfo_to_dict(conninfo), **options})

    for connection_class in (module.Connection, module.AsyncConnection):
        connection_class.connect = connection_class.connect.__func__
        _call_before(connection_class, "connect", check_arguments)
        connection_class.connect = classmethod(connection_class.connect)
    module.connect = module.Connection.connect


def _patch_psycopg2(module: ModuleType) -> None:
    def check_arguments(dsn: str | None = None, *_: Any, **options: Any) -> None:
        check_libpq({**module.extensions.parse_dsn(dsn or ""), **options})

    _call_before(module, "connect", check_arguments)


def _check_host_argument(host: Any = None, *_: Any, **options: Any) -> None:
    check_location(host or options.get("server"))


def _check_asyncio(_loop: Any = None, _factory: Any = None, host: Any = None, *_: Any, **__: Any) -> None:
    if _is_called_by_driver():
        check_database(host)


def _check_srv_query(name: Any = "", *_: Any, **__: Any) -> None:
    if str(name).startswith("_mongodb._tcp."):
        check_database(str(name).split(".", 2)[2])


# Drivers written in C open their sockets without the `socket` module, so each is patched as it is imported.
_PATCHES: dict[str, Callable[[Any], None]] = {
    "psycopg": _patch_psycopg,
    "psycopg2": _patch_psycopg2,
    "MySQLdb": lambda module: _call_before(module, "connect", _check_host_argument),
    "mariadb": lambda module: _call_before(module, "connect", _check_host_argument),
    "pymssql": lambda module: _call_before(module, "connect", _check_host_argument),
    "mysql.connector": lambda module: _call_before(module, "connect", _check_host_argument),
    "pyodbc": lambda module: _call_before(module, "connect", _check_odbc),
    # asyncio resolves names in another thread, whose stack does not show the driver.
    "asyncio.base_events": lambda module: _call_before(module.BaseEventLoop, "create_connection", _check_asyncio),
    "dns.resolver": lambda module: _call_before(module, "resolve", _check_srv_query),
    "sqlalchemy.engine.base": lambda module: _call_before(
        module.Engine, "raw_connection", lambda engine, *_, **__: check_engine(engine)
    ),
    "django.db.backends.base.base": lambda module: _call_before(
        module.BaseDatabaseWrapper, "connect", lambda wrapper: check_django_database(wrapper.settings_dict)
    ),
}


class _PatchingFinder:
    """An import hook that applies `_PATCHES`. Importing the drivers ahead of the app would change its import order."""

    def __init__(self) -> None:
        self._searching: set[str] = set()

    def find_spec(self, name: str, *_: Any) -> Any:
        if name not in _PATCHES or name in self._searching:
            return None
        self._searching.add(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._searching.discard(name)
        if spec and spec.loader:
            spec.loader = _PatchingLoader(spec.loader, _PATCHES[name])
        return spec


class _PatchingLoader:
    def __init__(self, loader: Any, patch: Callable[[Any], None]) -> None:
        self._loader, self._patch = loader, patch

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._loader.exec_module(module)
        self._patch(module)
