"""Opens a link in the user's own browser."""

import os
import subprocess
import sys

from devkit.core import operating_system
from devkit.project import Checkout


def open_in_browser(checkout: Checkout, url: str) -> None:
    """Open `url` only from a terminal on a desktop. Elsewhere a text-mode browser would take over the terminal."""
    env = checkout.context.env
    if operating_system.has_desktop(env) and os.isatty(1):
        # A separate process, because some browsers block until they are closed.
        command, devnull = [sys.executable, "-P", "-m", "webbrowser", "-t", url], subprocess.DEVNULL
        subprocess.Popen(command, env=env, stdin=devnull, stdout=devnull, stderr=devnull, start_new_session=True)
