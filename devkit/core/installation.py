"""Detects that the files from which a long-lived process imports have been moved, removed or reinstalled.

The command that starts the process puts a manifest of them in its environment. Another installation of the same code
may then share the process for as long as that manifest holds.
"""

import json
import os
import stat
import sys
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec

from devkit.core import paths

MANIFEST_VARIABLE = "DEVKIT_INSTALLATION"
# Imported long after the process starts, so a reinstall would mix two versions.
_LATE_IMPORTS = ("aiohttp", "playwright", "PIL")


def create_manifest(env: Mapping[str, str]) -> str:
    """Return the value of MANIFEST_VARIABLE for a process that runs on this interpreter with `env`."""
    watched_paths = filter(None, [*_list_paths(), env.get("PLAYWRIGHT_NODEJS_PATH")])
    return json.dumps({path: _get_signature(path) for path in watched_paths})


def find_changed_path(env: Mapping[str, str]) -> str | None:
    """Return a path that has changed since the manifest in `env` was created."""
    manifest: dict[str, str | None] = json.loads(env.get(MANIFEST_VARIABLE, "{}"))
    return next((path for path, signature in manifest.items() if _get_signature(path) != signature), None)


@cache
def _list_paths() -> list[str]:
    modules = [spec.origin for name in _LATE_IMPORTS if (spec := find_spec(name)) and spec.origin]
    return [sys.executable, os.path.join(sys.prefix, "pyvenv.cfg"), paths.PACKAGE_DIRECTORY, *modules]


def _get_signature(path: str) -> str | None:
    """Return None if `path` is missing. A directory's time is left out, as writing `__pycache__` changes it."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return "directory" if stat.S_ISDIR(status.st_mode) else f"{status.st_ino} {status.st_mtime_ns}"
