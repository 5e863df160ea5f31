"""Django."""

import re

from devkit.core.text_file import read_text_or_empty
from devkit.frameworks.descriptor import (
    AppRole,
    AppSettings,
    AppSource,
    DatabaseSetup,
    DevServer,
    EntryFile,
    Framework,
    LoginAdapter,
    LogSignatures,
    Migrations,
)

_MANAGE = "{python} manage.py"
_SEED_COMMANDS = ("seed", "seed_db", "seed_data", "seed_dev")
_URL_VARIABLE = r"""["']((?:[A-Z]+_)*(?:DATABASE|DB|POSTGRES|POSTGRESQL|PG)_(?:URL|URI|DSN))["']"""


def _inspect_app(source: AppSource) -> AppSettings:
    settings = "\n".join(
        read_text_or_empty(directory / name)
        for directory, names in source.file_names.items()
        for name in sorted(names)
        if name.endswith(".py") and (name.startswith("settings") or directory.name == "settings")
    )
    version = re.search(r"using Django (\d+)\.(\d+)", settings)  # in the docstring that `startproject` writes
    database, notes = _detect_database(source, settings), []
    if not database and "DATABASES" in settings:
        notes.append("Django's database may not be a local one, so devkit will not migrate it: see devkit.toml")
    return AppSettings(
        requirements=(f"django<{version[1]}.{int(version[2]) + 1}" if version else "django",),
        test_command=f"{_MANAGE} test",
        database=database or DatabaseSetup(),
        notes=notes,
    )


def _detect_database(source: AppSource, settings: str) -> DatabaseSetup | None:
    """Return None unless `settings` use SQLite only, or take a PostgreSQL URL from a variable that devkit can set."""
    reads_url = bool(re.search(r"DATABASE_URL|dj_database_url|\benv\.db(_url)?\(", settings))
    uses_postgres = reads_url and "psycopg" in source.manifest_text
    if not uses_postgres and (reads_url or not _uses_only_sqlite(settings)):
        return None
    url_variables = set(re.findall(_URL_VARIABLE, settings))
    return DatabaseSetup(
        migrate_command=f"{_MANAGE} migrate --noinput",
        migration_globs=_list_migration_globs(source),
        seed_command=_find_seed_command(source),
        uses_postgres=uses_postgres,
        url_variables=list(url_variables - {"DATABASE_URL"}) if uses_postgres and len(url_variables) == 1 else [],
        generated_paths=["db.sqlite3"] if "db.sqlite3" in settings else [],
    )


def _uses_only_sqlite(settings: str) -> bool:
    has_computed_engine = re.search(r"ENGINE\W+(os\.|env|config|get)", settings)
    return set(re.findall(r"db\.backends\.(\w+)", settings)) == {"sqlite3"} and not has_computed_engine


def _list_migration_globs(source: AppSource) -> list[str]:
    depths = {len(path.relative_to(source.directory).parts) for path in source.file_names if path.name == "migrations"}
    return ["*/" * (depth - 1) + "migrations/*.py" for depth in sorted(depths or {2})]


def _find_seed_command(source: AppSource) -> str:
    modules = {name for path, names in source.file_names.items() if path.match("management/commands") for name in names}
    return next((f"{_MANAGE} {name}" for name in _SEED_COMMANDS if f"{name}.py" in modules), "")


DJANGO = Framework(
    name="Django",
    runtime="python",
    programs=("manage.py",),
    role=AppRole.SERVER_RENDERED,
    entry_file=EntryFile(
        path="manage.py",
        dev_command=f"{_MANAGE} runserver 127.0.0.1:$PORT",
        content_pattern="django",
        inspect_app=_inspect_app,
    ),
    dev_server=DevServer(
        command_pattern=r"(?:manage|django-admin|django) runserver(?!.* --noreload)",
        reload_mode="restart",
    ),
    reloader_variable="RUN_MAIN",
    template_reload_seconds=1.5,  # its reloader polls once a second, and then clears the cached loader
    development_pattern=r"(?<!\S)runserver\w*(?!\S)",
    migrations=Migrations(
        generated_pattern=r"manage\.py (?:migrate(?: --no-?input)?|seed(?:_db|_data|_dev)?)",
        generated_prepare_pattern=r"manage\.py migrate --noinput",
        generated_watch_suffix="migrations/*.py",
        guard_script="django_guard.py",
    ),
    login=LoginAdapter(
        name="django",
        runtime="python",
        script="run.py",
        source_suffix=".py",
        source_pattern=r"DJANGO_SETTINGS_MODULE|django\.contrib\.auth",
        command_pattern=r"manage\.py|runserver|\.[aw]sgi\b",
        survives_reload=True,  # Django deletes a cookie that it does not accept
    ),
    logs=LogSignatures(
        reloader_crash="Exception in thread django-main-thread",
        request_path_prefix="Error:",  # as in `Internal Server Error: /orders`
    ),
)
