"""Installs system packages with apt or Homebrew: tmux, a browser, database servers."""

import os
import shlex
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from devkit.browser import executable
from devkit.core import operating_system
from devkit.core.context import Caller
from devkit.core.errors import MachineError
from devkit.core.subprocesses import run_program
from devkit.project.config import Config
from devkit.services import database

INSTALL_TIMEOUT_SECONDS = 20 * 60
# For apt, and for Homebrew.
PACKAGES = {
    "git": ("git", "git"),
    "tmux": ("tmux", "tmux"),
    "playwright": ("libatomic1", "gcc"),  # what its driver needs, and a minimal system lacks
    "postgres": ("postgresql", "postgresql"),
    "redis": ("redis-server", "redis"),
    "bundle": ("ruby-bundler ruby-dev build-essential", "ruby"),
    "go": ("golang", "go"),
    "composer": ("composer", "composer"),
}
_BROWSER_PACKAGE = "chromium-headless-shell"
_FONT_PACKAGES = ["fonts-liberation", "fonts-noto-color-emoji"]


def list_required_tools(config: Config | None) -> list[str]:
    kinds = {service.kind for service in config.services.values() if service.kind} if config else set()
    return ["git", "tmux", "browser", "playwright", *sorted(kinds)]


def locate_tool(name: str, caller: Caller) -> str | None:
    try:
        if name == "browser":
            return executable.find_browser(caller.env)
        if name == "playwright":
            package = find_spec("playwright")
            driver = (
                caller.env.get("PLAYWRIGHT_NODEJS_PATH")
                or f"{Path((package and package.origin) or '').parent}/driver/node"
            )
            return driver if read_command_output([driver, "--version"], caller) else None
        if name in ("postgres", "redis"):
            return database.find_server(name, caller.env)
    except MachineError:
        # Installing a browser would not correct a wrong DEVKIT_BROWSER.
        if name == "browser" and caller.env.get("DEVKIT_BROWSER"):
            raise
        return None
    return shutil.which(name, path=caller.env.get("PATH"))


def format_install_command(name: str) -> str:
    apt, brew = PACKAGES[name]
    return operating_system.format_install_command(apt=apt, brew=brew)


def install_tools(names: list[str], caller: Caller) -> None:
    packaged_tools, needs_browser = [name for name in names if name != "browser"], "browser" in names
    if shutil.which("apt-get", path=caller.env.get("PATH")):
        needs_browser = _install_with_apt(
            [package for name in packaged_tools for package in PACKAGES[name][0].split()], needs_browser, caller
        )
    elif packaged_tools and shutil.which("brew", path=caller.env.get("PATH")):
        run_install_command(["brew", "install", *(PACKAGES[name][1] for name in packaged_tools)], caller)
    elif packaged_tools:
        raise MachineError(
            "cannot-install",
            f"this machine lacks {', '.join(packaged_tools)}, and has neither apt nor Homebrew",
            "install them with its package manager, then run `devkit setup` again",
        )
    if needs_browser:
        flags = ["--with-deps"] if shutil.which("apt-get", path=caller.env.get("PATH")) else []
        run_install_command([sys.executable, "-m", "playwright", "install", *flags, _BROWSER_PACKAGE], caller)


def get_root_prefix(caller: Caller) -> list[str] | None:
    """The argv prefix that runs a command as root with no password prompt, or None if there is none."""
    if os.geteuid() == 0:
        return []
    sudo = shutil.which("sudo", path=caller.env.get("PATH"))
    return [sudo, "-n"] if sudo and read_command_output([sudo, "-n", "true"], caller) is not None else None


def run_install_command(argv: list[str], caller: Caller, cwd: Path | None = None) -> None:
    """Streams the output of `argv` to stderr, which under `devkit setup` is the log."""
    exit_code = run_program(argv, cwd, caller.env, INSTALL_TIMEOUT_SECONDS, stream_output=True).exit_code
    if exit_code != 0:
        cause = f"no exit within {INSTALL_TIMEOUT_SECONDS} s" if exit_code is None else f"exit status {exit_code}"
        raise MachineError(
            "cannot-install",
            f"`{shlex.join(argv)}` failed ({cause})",
            "correct what its output above names, then run `devkit setup` again",
        )


def read_command_output(argv: list[str], caller: Caller, cwd: Path | None = None, timeout: float = 30) -> str | None:
    """The stdout of `argv`, or None if it cannot start, fails or exceeds `timeout`."""
    try:
        result = run_program(argv, cwd, caller.env, timeout)
    except OSError:
        return None
    return result.stdout.strip() if result.exit_code == 0 else None


def _install_with_apt(packages: list[str], needs_browser: bool, caller: Caller) -> bool:
    """Returns whether the browser is still missing: Ubuntu has it only as a snap."""
    root_prefix = get_root_prefix(caller)
    if root_prefix is None and packages:
        all_packages = [*packages, _BROWSER_PACKAGE] if needs_browser else packages
        raise MachineError(
            "needs-root",
            f"this machine lacks {', '.join(packages)}, and installing needs a password",
            f"sudo apt-get install {' '.join(all_packages)}, then run `devkit setup` again",
        )
    if root_prefix is None:
        return needs_browser
    apt = [
        *root_prefix,
        "env",
        "DEBIAN_FRONTEND=noninteractive",
        "apt-get",
        "-q",
        "-y",
        "-o",
        "DPkg::Lock::Timeout=300",
    ]
    read_command_output([*apt, "update"], caller, timeout=600)  # one unreachable source fails it
    if needs_browser and read_command_output(["apt-cache", "show", _BROWSER_PACKAGE], caller):
        packages, needs_browser = [*packages, _BROWSER_PACKAGE, *_FONT_PACKAGES], False
    if packages:
        run_install_command([*apt, "install", "--no-install-recommends", *packages], caller)
    # Debian starts a machine-wide server on installing one. Each checkout runs its own.
    for server in {"postgresql", "redis-server"}.intersection(packages):
        read_command_output([*root_prefix, "/usr/sbin/service", server, "stop"], caller)
        read_command_output([*root_prefix, "/usr/sbin/update-rc.d", server, "disable"], caller)
    return needs_browser
