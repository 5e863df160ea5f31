"""Detects whether a Node app can use a managed PostgreSQL, and how it creates its tables."""

from pathlib import Path

from devkit.core.text_file import read_text_or_empty
from devkit.frameworks import registry
from devkit.frameworks.descriptor import DatabaseSetup
from devkit.project.dev_command import build_script_command
from devkit.project.package_json import PackageJson

# `services.database_guard` must recognise each of these scripts.
_MIGRATE_SCRIPTS = ("db:migrate", "migrate", "db:push")
_SEED_SCRIPTS = ("db:seed", "seed")
_POSTGRES_DRIVERS = {"pg", "postgres"}
_MIGRATION_DIRECTORIES = ("migrations", "db/migrations")


def detect_database(directory: Path, package: PackageJson) -> DatabaseSetup:
    """Return an empty setup unless the app reads DATABASE_URL, has a PostgreSQL driver and has a migrate command."""

    def find_script_command(names: tuple[str, ...]) -> str:
        return next((build_script_command(directory, name) for name in names if name in package.scripts), "")

    datasource = next((datasource for _, datasource in registry.list_datasources(directory)), None)
    texts = [read_text_or_empty(file) for glob in (".env.example", "*.config.*") for file in directory.glob(glob)]
    has_driver = not _POSTGRES_DRIVERS.isdisjoint(package.dependencies)
    migrate_command, url_variables = find_script_command(_MIGRATE_SCRIPTS), []
    if datasource:
        texts.append(datasource.schema_text)
        has_driver = has_driver or datasource.uses_postgres
        migrate_command = datasource.migrate_command
        url_variables = [key for key, _ in datasource.urls if key not in ("", "DATABASE_URL")]
    if not (has_driver and migrate_command and any("DATABASE_URL" in text for text in texts)):
        return DatabaseSetup()
    tool_directories = filter(None, (framework.migrations.directory for framework in registry.FRAMEWORKS))
    return DatabaseSetup(
        migrate_command=migrate_command,
        migration_globs=[
            f"{name}/**/*" for name in (*tool_directories, *_MIGRATION_DIRECTORIES) if (directory / name).is_dir()
        ],
        seed_command=find_script_command(_SEED_SCRIPTS),
        uses_postgres=True,
        url_variables=url_variables,
    )
