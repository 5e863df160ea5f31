"""What a process was started with, as digests by name: enough to say what changed, and never a value."""

import fnmatch
import glob
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from hashlib import blake2b, sha1
from pathlib import Path

from devkit.core import paths
from devkit.core.errors import UsageError

MAX_WATCHED_FILES = 20_000
_TIMESTAMP_RESOLUTION_NS = 2e9  # nanoseconds; a file written more recently may change again and keep its timestamp
_READ_CHUNK_BYTES = 65_536
_DEPENDENCY_DIRECTORIES = ("node_modules", "__pycache__", "venv")
_PACKAGE_DATA = ("templates", "skills")  # only a wheel has these inside the package
_digests: dict[str, tuple[tuple[int, ...], str]] = {}


def compute_digest(*parts: object) -> str:
    return blake2b(ascii(parts).encode(), digest_size=8).hexdigest()


def digest_values(prefix: str, values: Mapping[str, str]) -> dict[str, str]:
    return {f"{prefix} {key}": compute_digest(value) for key, value in values.items()}


def digest_directory(directory: Path) -> dict[str, str]:
    """Includes the inode: a directory that was deleted and created again is not the one that a server has open."""
    return {"folder": compute_digest(str(directory), directory.stat().st_ino)}


def digest_files(patterns: Iterable[str], cwd: Path, root: Path) -> dict[str, str]:
    """Digest the content, so `touch` or a switch of branch and back changes nothing. Looks in `cwd`, else in `root`."""
    digests = {}
    for pattern in patterns:
        for base in dict.fromkeys((cwd, root)):
            matched = False
            for name in _match_files(pattern, base):
                if os.path.isfile(path := os.path.join(base, name)):
                    digests[f"file {name}"], matched = digest_file(path), True
                if len(digests) > MAX_WATCHED_FILES:
                    raise UsageError(
                        "bad-config",
                        f"watch: {pattern!r} matches over {MAX_WATCHED_FILES:,} files",
                        "use a narrower pattern",
                    )
            if matched:
                break
    return digests


def _match_files(pattern: str, base: Path) -> Iterator[str]:
    if (base / pattern).is_file():
        yield pattern  # it may have brackets in its name, as routes do
    elif (base / pattern).is_dir() or "**" in pattern:
        # glob's own `**` would follow symlink cycles, and enter every installed package.
        top, _, rest = pattern.partition("**")
        for start in [top] if (base / top).is_dir() else glob.glob(top, root_dir=base):
            for directory, subdirectories, files in os.walk(base / start):
                subdirectories[:] = [
                    name for name in subdirectories if not name.startswith(".") and name not in _DEPENDENCY_DIRECTORIES
                ]
                relative_directory = os.path.relpath(directory, base)
                name_pattern = rest.lstrip("/") if "/" in rest else f"*{rest}"
                names = (
                    glob.glob(name_pattern, root_dir=directory)
                    if "/" in name_pattern
                    else fnmatch.filter(files, name_pattern)
                )
                yield from (os.path.normpath(os.path.join(relative_directory, name)) for name in names)
    else:
        yield from glob.iglob(pattern, root_dir=base)


def digest_file(path: str) -> str:
    try:
        now = os.stat(path)
        file_version = (now.st_mtime_ns, now.st_ctime_ns, now.st_size, now.st_ino)
        if path in _digests and _digests[path][0] == file_version:
            return _digests[path][1]
        value = _hash_content(path)
    except OSError:
        return ""
    if time.time_ns() - now.st_ctime_ns > _TIMESTAMP_RESOLUTION_NS:
        _digests[path] = file_version, value
    return value


def _hash_content(path: str) -> str:
    """`hashlib.file_digest` allocates 256 kB for each file, which takes longer than hashing a source file."""
    digest = sha1()
    with open(path, "rb", buffering=0) as file:
        while chunk := file.read(_READ_CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest()[:16]


def digest_devkit() -> dict[str, str]:
    """Digest devkit's own files. Two installs of the same code share a daemon; an upgrade replaces it."""
    return {"devkit": _digest_package(int(time.monotonic()))}


@lru_cache(maxsize=1)
def _digest_package(_second: int) -> str:
    return compute_digest(*map(digest_file, sorted(_list_package_files(paths.PACKAGE_DIRECTORY, _PACKAGE_DATA))))


def _list_package_files(directory: str, excluded_names: tuple[str, ...] = ()) -> list[str]:
    """Return the paths of the files under `directory`, less its subdirectories in `excluded_names`."""
    files = []
    with suppress(OSError), os.scandir(directory) as entries:
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                files.append(entry.path)
            elif not entry.name.startswith(".") and entry.name not in _DEPENDENCY_DIRECTORIES + excluded_names:
                files += _list_package_files(entry.path)
    return files


def describe_changes(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """Describe each kind of difference. A `peer` counts only if it is on both sides: other services come and go."""
    groups: dict[str, list[str]] = {}
    for key in dict.fromkeys([*now, *before]):
        kind, _, name = key.partition(" ")
        if before.get(key) != now.get(key) and (kind != "peer" or (key in before and key in now)):
            groups.setdefault("env" if kind in ("peer", "dotenv") else kind, []).append(name)
    descriptions = []
    for kind, all_names in groups.items():
        names = list(dict.fromkeys(all_names))
        listed = ", ".join(names[:8]) + (f" and {len(names) - 8} more" if names[8:] else "")
        descriptions.append(f"{'watched file' if kind == 'file' else kind} changed" + (f": {listed}" if listed else ""))
    return descriptions
