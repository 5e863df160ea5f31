"""Real dev servers' error screens, whose markup is theirs to change."""

import pytest

from tests.support import starters


def get_problems(app, *args):
    return {
        problem["kind"]: problem["message"]
        for problem in app.json("shot", *args, "--timeout", 60, status=None)["shots"][0]["problems"]
    }


def test_vite(sandbox):
    app = starters.checkout(sandbox, "vite")
    source = (app.root / "src/App.tsx").read_text()
    app.write("src/App.tsx", source.replace("useState(0)", "useState((undefined as any).length)"))
    crashed = get_problems(app)
    assert set(crashed) == {"exception", "blank"} and "src/App.tsx:" in crashed["exception"]
    app.write("src/App.tsx", f'import "./missing"\n{source}')
    assert 'Failed to resolve import "./missing"' in get_problems(app)["overlay"]


@pytest.mark.opt_in
def test_next(sandbox):
    pages = {
        "app/layout.tsx": "export default ({children}: any) => <html><body>{children}</body></html>",
        "app/warns/page.tsx": '"use client"\nexport default () => <ul>{[1, 2].map((n) => <li>{n}</li>)}</ul>',
        "app/server/page.tsx": 'export default function Page() { throw new Error("no database") }',
        "app/client/page.tsx": '"use client"\nimport { useEffect } from "react"\n'
        'export default function Page() { useEffect(() => { throw new Error("no chart") }); return <p>Chart</p> }',
    }
    app = starters.checkout(sandbox, "next", files=pages)
    assert get_problems(app, "warns") == {}
    assert "no database" in get_problems(app, "server")["http"]
    assert "no chart" in get_problems(app, "client")["overlay"]
