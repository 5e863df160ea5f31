"""Each framework's starter as its own generator makes it, for tests and benchmarks.

    app = starters.checkout(machine, "vite")     # a git checkout of its own, dependencies installed

A starter is created once per machine and kept in the user's cache directory. The Python ones have no virtualenv: the
tests' own interpreter, first on a Sandbox's PATH, has their frameworks.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from devkit.core import storage

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "devkit-tests", "starters")
WRITTEN = Path(__file__).parent / "starter_files"

_GENERATORS = {
    "vite": "npm exec --yes -- create-vite@9.4.2 starter --template react-ts --no-interactive --no-immediate",
    "next": "npm exec --yes -- create-next-app@16.4.3 starter --yes --skip-install --disable-git --use-npm",
    "sveltekit": "npm exec --yes -- sv@0.17.1 create starter --template minimal --types ts --no-add-ons --no-install",
    "django": "django-admin startproject starter",
}
# Flask and FastAPI have no generator, and Astro's needs GitHub. These follow the first page of each one's manual.
NAMES = (*_GENERATORS, "astro", "flask", "fastapi")
# Taken at import, before a test moves HOME, so that npm keeps its settings and its cache.
_ENV = {
    **os.environ,
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "NEXT_TELEMETRY_DISABLED": "1",
    "ASTRO_TELEMETRY_DISABLED": "1",
}


def checkout(sandbox, starter, name=None, files=None, installed=True):
    """A checkout of `sandbox` that holds the starter, with `files` on top."""
    name = name or starter
    copy(starter, sandbox.directory / name, installed)
    return sandbox.checkout(files, name)


def copy(starter, directory, installed=True):
    """Put a private copy at `directory`. Without `installed` it has a lock file and no node_modules, like a clone.

    Files in node_modules are hard links, since Turbopack refuses a symlinked directory: never edit one in place.
    """
    source = cached(starter)
    shutil.copytree(source, directory, symlinks=True, dirs_exist_ok=True, ignore=shutil.ignore_patterns("node_modules"))
    if installed and (source / "node_modules").exists():
        same_disk = source.stat().st_dev == os.stat(directory).st_dev
        duplicate = os.link if same_disk else shutil.copy2
        shutil.copytree(
            source / "node_modules", Path(directory, "node_modules"), symlinks=True, copy_function=duplicate
        )
        # npm rewrites this one in place.
        record = Path(directory, "node_modules/.package-lock.json")
        storage.write_atomically(record, record.read_bytes(), 0o644)
    return Path(directory)


def cached(starter):
    """The shared original. Read it; never run anything in it."""
    assert starter in NAMES, f"the starters are {NAMES}"
    written = sorted(path for path in (WRITTEN / starter).rglob("*") if path.is_file())
    recipe = _GENERATORS.get(starter, "").encode() + b"".join(path.read_bytes() for path in written)
    directory = CACHE / f"{starter}-{hashlib.sha256(recipe).hexdigest()[:10]}"
    with storage.lock_file(CACHE / f"{starter}.lock", 900):
        if not directory.exists():
            draft = CACHE / f"{starter}.draft"
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            _generate_starter(starter, draft / "starter")
            (draft / "starter").rename(directory)
            shutil.rmtree(draft)
    return directory


def _generate_starter(starter, directory):
    if starter in _GENERATORS:
        _run_command(_GENERATORS[starter], directory.parent)
    else:
        shutil.copytree(WRITTEN / starter, directory)
    if (directory / "package.json").exists():
        _run_command("npm install --prefer-offline --no-audit --no-fund", directory)


def _run_command(command, directory):
    done = subprocess.run(
        command.split(), cwd=directory, env=_ENV, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=800
    )
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"


if __name__ == "__main__":
    for each in sys.argv[1:] or NAMES:
        print(cached(each))
