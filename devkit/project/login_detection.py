"""Detects which built-in login adapters fit the source in a directory."""

import itertools
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from devkit.frameworks import registry

MAX_FILES = 3000
_MAX_DEPTH = 4
_MAX_SCANNED_BYTES = 16_000
_SKIPPED_DIRECTORY = re.compile(r"\..*|node_modules|site-packages|__pycache__|tests?|migrations|static|examples")


def detect_login_adapter(directory: Path) -> str | None:
    """Return the name of the adapter that fits `directory`, or None unless exactly one does."""
    names = list_login_adapters(directory)
    return names.pop() if len(names) == 1 else None


def list_login_adapters(directory: Path) -> set[str]:
    adapters = registry.list_login_adapters()
    patterns = {adapter.name: re.compile(adapter.source_pattern.encode(), re.M) for adapter in adapters}
    suffixes = tuple({adapter.source_suffix for adapter in adapters})
    names: set[str] = set()
    for path in itertools.islice(walk_source_files(directory, suffixes), MAX_FILES):
        with suppress(OSError), open(path, "rb") as file:
            head = file.read(_MAX_SCANNED_BYTES).removeprefix(b"\xef\xbb\xbf")
            names |= {name for name, pattern in patterns.items() if name not in names and pattern.search(head)}
    return names


def walk_source_files(directory: Path, suffixes: tuple[str, ...], max_depth: int = _MAX_DEPTH) -> Iterator[str]:
    """Yield the files that end with one of `suffixes`, breadth first, so that a caller's limit drops the deepest."""
    level = [str(directory)]
    for _ in range(max_depth):
        entries = []
        for parent in level:
            with suppress(OSError):
                children = list(os.scandir(parent))
                if not any(entry.name == "pyvenv.cfg" for entry in children):
                    entries += [entry for entry in children if not _SKIPPED_DIRECTORY.fullmatch(entry.name)]
        yield from (entry.path for entry in entries if entry.name.endswith(suffixes) and entry.is_file())
        level = [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
