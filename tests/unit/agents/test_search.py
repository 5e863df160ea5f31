import os
import subprocess
from pathlib import Path

import pytest

from devkit.agents.engine import search

FILES = (".github/ci.yml", "app/[id]/page.tsx", "app/i/page.tsx", "app/café.ts", "node_modules/x/a.js", ".env.local")


@pytest.fixture(params=["in git", "outside git"])
def find_lines(request, tmp_path):
    (tmp_path / "outside").write_text("Needle 1\n")
    root = tmp_path / "it's here"
    for name in FILES:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("hay\nNeedle 1\n")
    (root / ".gitignore").write_text("node_modules\n")
    (root / "link").symlink_to(tmp_path / "outside")
    (root / "empty.py").touch()
    env = {"PATH": os.environ["PATH"], "LC_ALL": "C"}
    if request.param == "in git":
        subprocess.run(["git", "init", "-q"], cwd=root, env=env, check=True)

    def find_lines(query="", path=".", glob=None):
        return search.search_files(root, env, query, Path(path), glob).splitlines()

    find_lines.root = root
    return find_lines


def test_it_sees_dot_directories_but_nothing_ignored_secret_or_behind_a_link(find_lines):
    assert sorted(find_lines(r"needle\s\d")) == sorted(f"{name}:2:Needle 1" for name in FILES[:4])
    assert find_lines("NEEDLE") == find_lines("--version") == ["Nothing matches."]
    assert find_lines(glob="*.py") == ["empty.py"]


def test_paths_are_literal_and_globs_take_braces(find_lines):
    assert find_lines(path="app/[id]") == find_lines(path="app/[id]", glob="*.tsx") == ["app/[id]/page.tsx"]
    assert sorted(find_lines(glob="*.{ts,yml}")) == [".github/ci.yml", "app/café.ts"]
    assert find_lines(glob="app/*.ts") == find_lines(path="app", glob="!*.tsx") == ["app/café.ts"]
    assert find_lines("hay", "app/café.ts") == ["app/café.ts:1:hay"]
    assert find_lines("hay", "node_modules/x") == ["node_modules/x/a.js:1:hay"]


def test_a_wrong_call_says_why_and_a_large_answer_is_truncated(find_lines):
    with pytest.raises(ValueError, match="parenthesis"):
        find_lines("(")
    with pytest.raises(FileNotFoundError):
        find_lines("hay", "gone")
    (find_lines.root / "long").write_text(("straw" * 200 + "\n") * 2000)
    *lines, last = find_lines("straw")
    assert (len(lines), len(lines[0]), "narrow" in last) == (search.MAX_LINES, search.MAX_LINE_BYTES, True)
