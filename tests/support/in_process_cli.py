"""Runs a command in the test's own process, which saves the start of an interpreter and the import of the CLI."""

import json
import os
from contextlib import chdir
from unittest import mock

from devkit import entry
from devkit.cli.main import run_locally


def run_json(app, *args, status=0, env=None, cwd="."):
    """Like `app.json`, by the same two paths: the daemon first, then locally. Not for `exec`, `attach` or `up`."""
    if "PYTHONPATH" in app.sandbox.env:  # such as the macOS stand-in, which is not loaded in this process
        return app.json(*args, status=status, env=env, cwd=cwd)
    argv = ["--json", *args]
    with chdir(app.root / cwd), mock.patch.dict(os.environ, app.environment(env), clear=True):
        exit_code, stdout, stderr = entry._run_in_daemon(argv) or run_locally(argv, print, exec_command=None)
    assert status in (None, exit_code), f"exit {exit_code}\n{stdout}{stderr}\n{app.log()[-3000:]}"
    return json.loads(stdout)
