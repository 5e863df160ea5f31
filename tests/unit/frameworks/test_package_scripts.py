"""The URLs that the database guard checks before a step, because the Node guard could not see their use."""

import json

import pytest

from devkit.services.package_scripts import list_unguarded_urls
from tests.support.repositories import PRISMA_SCHEMA, write_files


@pytest.mark.parametrize(
    ("command", "script", "expected"),
    [
        ("npx prisma migrate deploy", "", ["managed", "direct"]),
        ("npm run migrate", "drizzle-kit migrate", []),
        ("bun run migrate", "drizzle-kit migrate", []),
        ("bun run migrate", "bun migrate.ts", ["direct", "managed"]),
        ("npm run migrate", "node -e \"require('./migrate')\"", []),
        ("npm run migrate", "node a.js#1 && sh b.sh", ["direct", "managed"]),
        ("npm run migrate", 'concurrently "node a.js && sh b.sh"', ["direct", "managed"]),
        ("npm run migrate", "NODE_OPTIONS= node migrate.js", ["direct", "managed"]),
        ("npm run migrate", "dotenv -o -- sh migrate.sh", ["shadowed", "direct", "managed"]),
    ],
)
def test_urls_that_the_node_guard_cannot_see_are_listed(tmp_path, command, script, expected):
    files = {
        "package.json": json.dumps({"scripts": {"migrate": script}}),
        "prisma/schema.prisma": PRISMA_SCHEMA,
        ".env": "DATABASE_URL=postgres://shadowed\nDIRECT_URL=postgres://direct\n",
    }
    urls = list_unguarded_urls(command, write_files(tmp_path, files), {"DATABASE_URL": "postgres://managed"})
    assert [each.url.removeprefix("postgres://") for each in urls] == expected
