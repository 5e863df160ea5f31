"""Migration tools that belong to no framework."""

import re
from pathlib import Path

from devkit.core.text_file import read_text_or_empty
from devkit.frameworks.descriptor import Datasource, Framework, Migrations

_PRISMA_URL = r'^\s*(?:url|directUrl)\s*=\s*(?:env\(\s*"(\w+)"|"([^"]*))'


def _read_prisma_datasource(directory: Path) -> Datasource | None:
    if not (schema := read_text_or_empty(directory / "prisma/schema.prisma")):
        return None
    # Not the app's own scripts: they run `migrate dev`, which prompts for input.
    subcommand = "migrate deploy" if (directory / "prisma/migrations").is_dir() else "db push"
    return Datasource(
        schema_text=schema,
        uses_postgres='"postgresql"' in schema,
        migrate_command=f"npx prisma {subcommand}",
        urls=re.findall(_PRISMA_URL, schema, re.M),
        is_computed=any(directory.glob("prisma.config.*")),
    )


DATABASE_TOOLS = (
    Framework(
        name="Prisma",
        migrations=Migrations(
            directory="prisma/migrations",
            env_files=("prisma/.env",),
            read_datasource=_read_prisma_datasource,
            generated_pattern="npx prisma (?:migrate deploy|db push)",
        ),
    ),
    Framework(name="Drizzle", migrations=Migrations(command_pattern="drizzle-kit push", directory="drizzle")),
    Framework(name="Alembic", runtime="python", migrations=Migrations(command_pattern=r"\balembic\b")),
)
