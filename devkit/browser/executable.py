"""Finds the browser. This starts nothing and does not import Playwright."""

import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from devkit.core import operating_system
from devkit.core.errors import MachineError

# A headless shell starts and draws faster than a whole browser.
_EXECUTABLE_NAMES = (
    "chromium-headless-shell",
    "chrome-headless-shell",
    "headless_shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_DOWNLOAD_PATTERNS = (
    "chromium_headless_shell-*/*/chrome-headless-shell",
    "chromium_headless_shell-*/*/headless_shell",
    "chromium-*/*/chrome",
    "chromium-*/*/*.app/Contents/MacOS/*",
)


def find_browser(env: Mapping[str, str]) -> str:
    """DEVKIT_BROWSER, else a headless shell, Chromium or Chrome on PATH, else one that Playwright downloaded."""
    path = env.get("PATH", os.defpath)
    if configured := env.get("DEVKIT_BROWSER", "").strip():
        if executable := shutil.which(os.path.expanduser(configured), path=path):
            return os.path.abspath(executable)
        raise MachineError(
            "no-browser",
            f"DEVKIT_BROWSER is {configured!r}, which is not a program",
            f"point it at Chromium or Chrome, or unset it; to install one: {get_install_command()}",
        )
    for name in (*_EXECUTABLE_NAMES, *_list_downloaded_browsers(env)):
        if executable := shutil.which(name, path=path):
            return executable
    raise MachineError("no-browser", "no Chromium or Chrome was found", get_install_command())


def get_install_command() -> str:
    if os.path.exists("/etc/debian_version") and not os.path.exists("/etc/lsb-release"):  # Ubuntu has only a snap
        return f"{'sudo ' if os.getuid() else ''}apt-get install -y chromium-headless-shell libatomic1"
    return f"{sys.executable} -m playwright install --with-deps --only-shell chromium"


def build_launch_options(env: Mapping[str, str]) -> dict[str, Any]:
    """For Playwright's `chromium.launch`."""
    return {"executable_path": find_browser(env), "headless": True, "args": ["--disable-gpu"], "timeout": 60_000}


def _list_downloaded_browsers(env: Mapping[str, str]) -> Iterator[str]:
    cache = Path(operating_system.get_cache_directory(env))
    directory = Path(env.get("PLAYWRIGHT_BROWSERS_PATH") or cache / "ms-playwright")
    if directory == Path("0") and (package := find_spec("playwright")) and package.origin:
        directory = Path(package.origin).parent / "driver/package/.local-browsers"
    for pattern in _DOWNLOAD_PATTERNS:
        yield from sorted(map(str, directory.glob(pattern)), reverse=True)
