"""The files that `devkit agents export` writes. Deleting an agent removes them too."""

from collections.abc import Iterable
from pathlib import Path

from devkit.project import Checkout

EXPORT_MARKER = "Written by `devkit agents export`"
# By host. The first file carries EXPORT_MARKER, and any others are in its directory.
EXPORT_PATHS = {
    "amp": ("agents/{key}/agent.ts", "agents/{key}/instructions.md"),
    "claude": (".claude/agents/{key}.md",),
    "codex": (".codex/agents/{key}.toml",),
    "opencode": (".opencode/agents/{key}.md",),
    "copilot": (".github/agents/{key}.agent.md",),
}


def find_exported_files(checkout: Checkout, key: str, hosts: Iterable[str] = EXPORT_PATHS) -> list[Path]:
    """Return the files that exports of `key` to `hosts` wrote in `checkout`. The key `*` matches any agent."""
    files: list[Path] = []
    for host in hosts:
        main_pattern, *other_patterns = EXPORT_PATHS[host]
        for main_file in sorted(checkout.root.glob(main_pattern.format(key=key))):
            if main_file.resolve().is_relative_to(checkout.root) and has_export_marker(main_file):
                other_files = [main_file.with_name(Path(pattern).name) for pattern in other_patterns]
                files += filter(Path.is_file, [main_file, *other_files])
    return files


def remove_exported_files(files: Iterable[Path]) -> None:
    """Delete `files`, and each one's directory if that leaves it empty."""
    for path in files:
        path.unlink()
        if not any(path.parent.iterdir()) and not path.parent.is_symlink():
            path.parent.rmdir()


def has_export_marker(path: Path) -> bool:
    return path.is_file() and EXPORT_MARKER.encode() in path.read_bytes()[:200]
