import pytest

from devkit.cli.completion import list_command_flags
from devkit.cli.main import get_parser
from devkit.diagnostics import instructions


@pytest.fixture(scope="module")
def repo(shared_sandbox):
    files = ("src/lib/db.ts", "src/app/[id]/page.tsx", "scripts/test", "docs/a b.md", "web/vite.config.ts")
    manifest = '{"dependencies": {"lodash": "4", "chart.js": "4"}}'
    return shared_sandbox.checkout(dict.fromkeys(files, "") | {".gitignore": "dist/\n", "web/package.json": manifest})


def list_broken_references(repo, text):
    file = repo.write("web/AGENTS.md", text)
    return [
        f"{each.message}; {each.fix}"
        for each in instructions.InstructionChecker(repo.root, list_command_flags(get_parser())).find_broken_references(
            file
        )
    ]


@pytest.mark.parametrize(
    "text",
    [
        "`src/lib/db.ts:12`, `./vite.config.ts`, `lib/db.ts`, `db.ts`, `src/lib/db`, `src/app/[id]/page.tsx`",
        "`../docs/`",
        "`lodash/debounce.js` `chart.js` `api/v1/users/` [a](<../docs/a b.md>)\n[^1]: e.g. this\n[note]: Read it",
        "`dist/index.html` `node_modules/next/dist/docs/` `.amp/in/artifacts/a.md` `.env.local`",
        "`Next.js` `next/font/google` `@scope/pkg` `/api/users` `origin/main` `text/html` `process.env` `res.json()`",
        "`src/**/*.ts` `src/<name>.ts` `tests/NAME.py` `~/.config/x.json` `https://example.test/a.md`",
        "[a](../docs/a%20b.md#top) [b](https://example.test/gone.md) [c](#here) `[d](gone.md)`",
        "`devkit` runs it. `devkit shot /a --as EMAIL --full`, `devkit COMMAND --help`, `devkit exec -- x --gone`",
        "```sh\n# devkit is handy\ndevkit browser fill e1 '--not-a-flag' | grep --color x\ncurl -o out/new.json\n```",
        "```\ndevkit runs the servers\ndevkit is here\ndevkit browser keeps state\nls # (devkit too)\n```",
        "```text\ndevkit rocks\n```\n````md\n```sh\ndevkit example\n```\n````\n`devkit will not do that`",
        "```console\n$ devkit status\ndevkit  healthy\n.amp/gone/x.png\n```",
    ],
)
def test_what_exists_or_is_no_path_is_ignored(repo, text):
    assert list_broken_references(repo, text) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("`src/db/db.ts`", "it may have moved to src/lib/db.ts"),
        ("\ufeff`scripts/deploy`\r\n", "`scripts/deploy` does not exist"),
        ("`src/old/`", "`src/old/` does not exist"),
        ("[guide](../docs/gone.md#top)", "`../docs/gone.md` does not exist"),
        ("```\npython scripts/seed.py\n```", "`scripts/seed.py` does not exist"),
        ("[guide]: docs/gone.md", "`docs/gone.md` does not exist"),
        ("[guide](<docs/b c.md>)", "`docs/b c.md` does not exist"),
        ("`uv run devkit ensur`", "the nearest is `devkit ensure`"),
        ("`devkit ensur`", "the nearest is `devkit ensure`"),
        ("```\n$ cd web && devkit agents lst\n```", "the nearest is `devkit agents list`"),
        ("- a\n  ```sh\n  devkit shots /a\n  ```", "the nearest is `devkit shot`"),
        ("```\ndevkit restrat web\n```", "the nearest is `devkit restart`"),
        ("`devkit browser clik e1`", "the nearest is `devkit browser click`"),
        ("`devkit shot --ful`", "the nearest is --full"),
    ],
)
def test_what_no_longer_exists_is_named(repo, text, expected):
    (problems,) = list_broken_references(repo, text)
    assert expected in problems
