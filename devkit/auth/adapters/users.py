"""Finds the users of an app whose framework has no user model: in SQLAlchemy, in SQLite or in a module's variables."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import gc
import glob
import importlib
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from . import connection_guard
from .protocol import MAX_USERS, LoginRequest
from .source import iterate_app_modules, iterate_app_sources

UserRecord = dict[str, Any]
USERNAME_FIELDS = ("email", "email_address", "email_addr", "mail", "username", "user_name", "login")
_PASSWORD_COLUMN = re.compile(r"passw|pwd|pw_?hash", re.I)
_DATABASE_URL_NAME = re.compile(r"(SQLALCHEMY_|ASYNC_)*(DATABASE|DB)_UR[LI]")  # and never PROD_DATABASE_URL
_USER_TABLE_NAME = re.compile(r"user|account|member|people|person|customer|admin|staff", re.I)


def to_user_record(user: Any) -> UserRecord:
    """The fields of a row, a dict or an object."""
    if hasattr(user, "_asdict"):
        user = user._asdict()
    if hasattr(user, "keys"):
        fields = dict(user)
    else:
        fields = {name: getattr(user, name) for name in ("id", "name", *USERNAME_FIELDS) if hasattr(user, name)}
        fields.update(getattr(user, "__dict__", {}))
    return {key: value for key, value in fields.items() if isinstance(key, str) and key[:1] != "_"}


def get_username(user: UserRecord) -> str:
    return str(next((user[name] for name in (*USERNAME_FIELDS, "id") if user.get(name)), ""))


def has_username(user: UserRecord, email: str) -> bool:
    return any(str(user.get(name)).lower() == email.lower() for name in (*USERNAME_FIELDS, "id") if user.get(name))


def check_databases() -> None:
    """Check every SQLAlchemy engine that the loaded app has created, before any of them is used."""
    if sql := sys.modules.get("sqlalchemy"):
        for engine in _find_instances(sql.engine.Engine):
            connection_guard.check_engine(engine)
    connection_guard.block_other_hosts()


def close_connections() -> None:
    for engine in _list_disposable_engines():
        if engine.dialect.is_async:
            engine.dispose(close=False)  # closing needs the event loop that opened them
        else:
            engine.dispose()


def compute_identity(user: UserRecord, session: Mapping[str, Any], required_keys: Iterable[str]) -> str | None:
    """The id and names of `user`, and its other fields that `session` copies. None if a required key is missing."""
    if any(key not in session for key in required_keys):
        return None
    session_values = set(_flatten_values(session))
    fields = [(name, str(value), str(value) in session_values) for name, value in sorted(user.items())]
    return repr([field for field in fields if field[2] or field[0] in ("id", *USERNAME_FIELDS)])


def _flatten_values(value: Any) -> Iterator[str]:
    if isinstance(value, (Mapping, list, tuple)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _flatten_values(item)
    else:
        yield str(value)


def search_users(login: LoginRequest) -> list[UserRecord] | None:
    """The user `login.email`, if it exists, and a few others. None if the app's user store was not found."""
    if accounts := login.options.get("accounts"):
        return [{"email": email, **fields} for email, fields in accounts.items()]
    for search in (_search_sqlalchemy, _search_sqlite, _search_variables):
        if (records := search(login.email)) is not None:
            return records
    return None


def find_user(login: LoginRequest) -> UserRecord:
    """The user `login.email`. An app with no users of its own, as behind single sign-on, has those in devkit.toml."""
    if hook := login.load_hook("find_user"):
        if user := resolve_coroutine(hook(login.email)):
            return {"email": login.email, **to_user_record(user)}
        raise login.create_unknown_user_error(login.users)
    known_users = search_users(login)
    if known_users is None:
        known_users = [{"email": email} for email in login.users or [login.email]]
    for user in known_users:
        if has_username(user, login.email):
            if not user.get("is_active", True):
                raise login.create_inactive_user_error()
            return user
    raise login.create_unknown_user_error(map(get_username, known_users))


def resolve_coroutine(result: Any) -> Any:
    """The result of a function of the app, which may be a coroutine."""
    return asyncio.run(result) if inspect.iscoroutine(result) else result


def _rank_user_tables(columns: Mapping[str, Iterable[str]]) -> list[str]:
    """Flask-Login's, those with a name like `users`, then any other with a password column, such as `authors`."""
    password_tables = [name for name in columns if any(map(_PASSWORD_COLUMN.search, columns[name]))]
    mixin = getattr(sys.modules.get("flask_login"), "UserMixin", None)
    model_tables = [getattr(model, "__tablename__", "") for model in mixin.__subclasses__()] if mixin else []
    return [
        name for name in dict.fromkeys([*model_tables, *_rank_by_name(columns), *password_tables]) if name in columns
    ]


def _rank_by_name(names: Iterable[str]) -> list[str]:
    """`users` before `user_invites`."""
    return sorted(filter(_USER_TABLE_NAME.search, names), key=lambda name: ("user" not in name.lower(), len(name)))


def _search_sqlalchemy(email: str) -> list[UserRecord] | None:
    sql = sys.modules.get("sqlalchemy")
    located = _locate_user_table(sql) if sql else None
    if located is None:
        return None
    engine, table = located
    columns = [table.c[name] for name in USERNAME_FIELDS if name in table.c]
    condition = sql.or_(*(sql.func.lower(column) == email.lower() for column in columns))
    queries = (table.select().where(condition).limit(2), table.select().limit(MAX_USERS))
    rows = _run_with_connection(
        engine, lambda connection: [to_user_record(row) for query in queries for row in connection.execute(query)]
    )
    key = next((column.name for column in table.primary_key), "id")
    return [{"id": row.get(key), **row} for row in rows]


@functools.cache
def _locate_user_table(sql: Any) -> tuple[Any, Any] | None:
    """The engine and the table of the app's users. `sql` is the `sqlalchemy` module."""
    app_tables = _find_instances(sql.Table)

    def reflect_user_table(connection: Any) -> Any:
        inspector = sql.inspect(connection)
        columns = {name: [each["name"] for each in inspector.get_columns(name)] for name in inspector.get_table_names()}
        for name in _rank_user_tables(columns):
            # The app's definition has types that the database does not, such as a UUID stored as text.
            table = next((each for each in app_tables if each.name == name), None)
            if table is None:
                table = sql.Table(name, sql.MetaData(), autoload_with=connection, resolve_fks=False)
            if any(field in table.c for field in USERNAME_FIELDS):
                return table
        return None

    for engine in _find_instances(sql.engine.Engine) or _create_configured_engines(sql):
        if (table := _run_with_connection(engine, reflect_user_table)) is not None:
            return engine, table
    return None


def _run_with_connection(engine: Any, function: Callable[[Any], Any]) -> Any:
    async def run_async() -> Any:
        async_engine = importlib.import_module("sqlalchemy.ext.asyncio").AsyncEngine(engine)
        try:
            async with async_engine.connect() as connection:
                return await connection.run_sync(function)
        finally:
            await async_engine.dispose()  # its connections belong to this event loop

    if engine.dialect.is_async:
        return asyncio.run(run_async())
    with engine.connect() as connection:
        return function(connection)


def _find_instances(class_: type) -> list[Any]:
    """Uses the garbage collector, since an app may keep an engine in a closure, an extension or a settings object."""
    return [each for each in gc.get_objects() if type(each) is class_]


@functools.cache
def _list_disposable_engines() -> list[Any]:
    """Excludes in-memory databases, which would be lost."""
    sql = sys.modules.get("sqlalchemy")
    engines = _find_instances(sql.engine.Engine) if sql else []
    return [each for each in engines if each.name != "sqlite" or each.url.database not in (None, "", ":memory:")]


def _create_configured_engines(sql: Any) -> Iterator[Any]:
    """An app may connect only as it starts to serve. Its URL is in the environment, its settings or its source."""
    settings_objects = [value for name, value in _iterate_app_variables() if re.search("settings|config", name, re.I)]
    candidates = [
        *os.environ.items(),
        *_iterate_app_variables(),
        *(pair for each in settings_objects for pair in getattr(each, "__dict__", {}).items()),
    ]
    urls = [str(value) for name, value in candidates if _DATABASE_URL_NAME.fullmatch(name.upper())]
    urls += [url for _, text in iterate_app_sources() for url in re.findall(r"[\"'](sqlite[\w+]*:///[^\"'{]+)", text)]
    for url in dict.fromkeys(urls):
        with contextlib.suppress(sql.exc.ArgumentError, ImportError):
            engine = sql.create_engine(url)
            if engine.name != "sqlite" or os.path.isfile(engine.url.database or ""):  # connecting would create it
                yield engine


def _iterate_app_variables() -> Iterator[tuple[str, Any]]:
    for module in iterate_app_modules():
        yield from ((name, value) for name, value in list(vars(module).items()) if not name.startswith("__"))


def _search_variables(email: str) -> list[UserRecord] | None:
    tables = {
        name: value for name, value in _iterate_app_variables() if issubclass(type(value), (dict, list, tuple, set))
    }
    for name in _rank_by_name(tables):
        table = tables[name]
        pairs = table.items() if isinstance(table, Mapping) else ((None, user) for user in table)
        records = [_entry_to_record(key, user) for key, user in pairs]
        if records and all(any(user.get(field) for field in USERNAME_FIELDS) for user in records):
            return records
    return None


def _entry_to_record(key: Any, user: Any) -> UserRecord:
    """An entry of a dict or list. The key is an id or a name; a bare string is a name or a password."""
    fields = to_user_record(user)
    name = user if key is None else key
    if isinstance(name, str) and "@" in name:
        fields.setdefault("email", name)
    elif isinstance(key, str) and not isinstance(user, str) and not key.isdigit():
        fields.setdefault("username", key)
    return fields if key is None else {"id": key, **fields}


def _search_sqlite(email: str) -> list[UserRecord] | None:
    sqlite = sys.modules.get("sqlite3")
    if sqlite is None:
        return None
    candidates = [os.fspath(value) for _, value in _iterate_app_variables() if issubclass(type(value), (str, Path))]
    for file in (*candidates, *glob.glob("*"), *glob.glob("instance/*"), *glob.glob("data/*")):
        if not file.endswith((".db", ".sqlite", ".sqlite3")) or not os.path.isfile(file):
            continue
        with contextlib.closing(sqlite.connect(f"{Path(file).resolve().as_uri()}?mode=ro", uri=True)) as database:
            database.row_factory = sqlite.Row
            tables = [row[0] for row in database.execute("select name from sqlite_master where type = 'table'")]
            fields = {
                name: [row[1] for row in database.execute(f'pragma table_info("{name}")')]
                for name in filter(str.isidentifier, tables)
            }
            for name in _rank_user_tables(fields):
                columns = [column for column in fields[name] if column in USERNAME_FIELDS]
                if columns:
                    condition = " or ".join(f"lower({column}) = lower(:email)" for column in columns)
                    queries = (f'select * from "{name}" {end}' for end in (f"where {condition}", f"limit {MAX_USERS}"))
                    return [
                        to_user_record(row) for query in queries for row in database.execute(query, {"email": email})
                    ]
    return None
