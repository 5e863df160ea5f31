"""Adds the paths that must stay out of git to the repository's .gitignore."""

from collections.abc import Iterable
from pathlib import Path

from devkit.core.text_file import read_text_or_empty
from devkit.project.git import run_git
from devkit.scaffold.change_plan import ChangePlan, append_paragraph

DEVKIT_PATHS = (".env.local", ".amp/in/", ".amp/dev-ports.json")


def list_unignored_paths(root: Path, paths: Iterable[str] = DEVKIT_PATHS) -> list[str]:
    """Return the `paths` that no .gitignore has a rule for. Local excludes do not count: other clones lack them."""
    lines = {line.strip().strip("/") for line in read_text_or_empty(root / ".gitignore").splitlines()}
    return [
        path for path in dict.fromkeys(paths) if path.strip("/") not in lines and not _has_committed_rule(root, path)
    ]


def add_ignore_rules(plan: ChangePlan, paths: Iterable[str]) -> None:
    rules = "".join(f"{path}\n" for path in list_unignored_paths(plan.root, paths))
    plan.edit_file(".gitignore", lambda text: append_paragraph(text, f"# devkit\n{rules}") if rules else text)


def find_ignore_rule(root: Path, path: str) -> str:
    """Return the rule that git would apply to `path`, as `FILE:LINE:PATTERN`; empty if there is none."""
    output = run_git(root, "--no-literal-pathspecs", "check-ignore", "--verbose", "--no-index", "--", f"./{path}")
    return (output or "").partition("\t")[0]


def _has_committed_rule(root: Path, path: str) -> bool:
    source = find_ignore_rule(root, path).partition(":")[0].strip('"')
    return source.endswith(".gitignore") and not source.startswith("/") and ".amp/" not in source
