"""Runs pytest in a checkout, with devkit's plugin and no other."""

import subprocess
import sys


def run_pytest(checkout, *args):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-p", "devkit.pytest_plugin", *args]
    env = checkout.environment({"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    return subprocess.run(command, cwd=checkout.root, env=env, capture_output=True, text=True, timeout=200).stdout
