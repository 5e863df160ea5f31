"""Small projects made of `programs/server.py`, and ways to look at them from outside."""

import json
import shlex
import ssl
import subprocess
import sys
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.sandbox import is_alive

PROGRAM = Path(__file__).parent / "programs/server.py"
SERVER = f"{shlex.quote(sys.executable)} -S {shlex.quote(str(PROGRAM))}"


def format_service_table(name="web", flags="", **keys):
    """A table of devkit.toml. JSON's strings, numbers and lists are TOML's too; a dict is written inline."""
    keys = keys if "kind" in keys else {"command": f"{SERVER} {flags}".strip(), **keys}

    def value(given):
        if isinstance(given, dict):
            return "{" + ", ".join(f"{key} = {value(each)}" for key, each in given.items()) + "}"
        return json.dumps(given)

    return f"[services.{name}]\n" + "".join(f"{key} = {value(each)}\n" for key, each in keys.items())


def create_project(sandbox, *tables, name="app", files=None, git=True):
    return sandbox.checkout(
        {"devkit.toml": "\n".join(tables or [format_service_table()]), **(files or {})}, name=name, git=git
    )


def fetch_text(url):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context))
    with opener.open(url, timeout=30) as response:
        return response.read().decode()


def fetch_server_info(url):
    """The pid, cwd and env of the server that answers at `url`."""
    return json.loads(fetch_text(url))


def list_started_pids(app):
    """The pid of each server that has started in this folder."""
    file = app.root / "starts"
    return [int(pid) for pid in file.read_text().split()] if file.exists() else []


def list_live_pids(app):
    return [pid for pid in list_started_pids(app) if is_alive(pid)]


def list_command_lines(sandbox):
    found = []
    for process in sandbox.processes():
        with suppress(psutil.NoSuchProcess):
            found.append(" ".join(process.cmdline()))
    return found


def list_windows(sandbox):
    return sorted(sandbox.tmux("list-windows", "-t", "=dev", "-F", "#{window_name}").splitlines())


def format_signal_ignoring_service(is_macos):
    """With no subreaper, a process that leaves its parent and its session is found only by its marker."""
    return format_service_table(flags="--stubborn --keep-marker" if is_macos else "--stubborn")


@contextmanager
def run_foreign_server(folder, port, host="127.0.0.1"):
    """A server that devkit did not start. It must still be running, untouched, at the end."""
    command = [sys.executable, "-u", "-S", PROGRAM, "--port", str(port), "--host", host]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline().startswith("ready")
            yield process
            assert process.poll() is None
        finally:
            process.kill()
