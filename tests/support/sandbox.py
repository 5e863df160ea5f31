"""A private place to run devkit for real, for tests and benchmarks."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import psutil

from devkit.core.context import Caller

REPO = Path(__file__).parents[2]
BIN = Path(sys.executable).parent


def wait_until(condition, timeout=30):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not true after {timeout} s"
        time.sleep(0.02)
    return value


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _claim_ports():
    """A range of 300 ports below the ephemeral ones. Holding the port before it keeps other test runs out."""
    for base in range(10_100, 32_000, 300):
        with contextlib.suppress(OSError):
            return base, socket.create_server(("127.0.0.1", base - 1))
    raise RuntimeError("no free range of ports")


class Sandbox:
    def __init__(self, directory, python_path=None):
        """`python_path` is a directory with another `devkit` package, which every command then runs."""
        self.directory = Path(directory).resolve()
        self.port, self._claim = _claim_ports()
        self.home = Path(tempfile.mkdtemp(prefix="dk-"))
        self.id = uuid.uuid4().hex[:12]
        self.env = {
            **{
                key: value
                for key, value in os.environ.items()
                if key == "DEVKIT_BROWSER" or not key.startswith(("DEVKIT_", "TMUX", "CONDUCTOR_", "PYTEST_", "CI"))
            },
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "PORT": str(self.port),
            "DEVKIT_HOME": str(self.home),
            "DEVKIT_TMUX_SOCKET": f"devkit-test-{self.id}",
            "NEXT_TELEMETRY_DISABLED": "1",
            "TEST_SANDBOX": self.id,
        }
        if python_path:
            self.env["PYTHONPATH"] = str(python_path)

    def checkout(self, files=None, name="app", git=True, copy=None):
        """A project directory holding a copy of the directory `copy` and `files`, a dict of path to text or bytes."""
        created = Checkout(self, self.directory / name)
        if copy:
            # Whatever a run of the demo has left in an example stays behind.
            left = (".amp", ".env.local", "*.sqlite3", "node_modules") if Path(copy).is_relative_to(REPO) else ()
            shutil.copytree(copy, created.root, symlinks=True, ignore=shutil.ignore_patterns(*left))
        created.root.mkdir(parents=True, exist_ok=True)
        for path, content in (files or {}).items():
            created.write(path, content)
        if git:
            created.git("init", "-q")
        return created

    def tmux(self, *args):
        command = ["tmux", "-u", "-L", self.env["DEVKIT_TMUX_SOCKET"], *args]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=20).stdout

    def processes(self):
        """What was started with this sandbox's environment and still runs."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.pid != os.getpid() and process.environ().get("TEST_SANDBOX") == self.id:
                    found += [process, *process.children(recursive=True)]
        return [process for process in set(found) if is_alive(process.pid)]

    def __enter__(self):
        return self

    def kill_all(self):
        """As a power cut would."""

        def all_gone():
            left = self.processes()
            for process in left:
                with contextlib.suppress(psutil.Error):
                    process.kill()
            return not left

        wait_until(all_gone)

    def __exit__(self, *_):
        self.kill_all()
        self._claim.close()
        Path(os.environ.get("TMUX_TMPDIR", "/tmp"), f"tmux-{os.getuid()}", f"devkit-test-{self.id}").unlink(True)
        shutil.rmtree(self.home, ignore_errors=True)


class Checkout:
    def __init__(self, sandbox, root):
        self.sandbox = sandbox
        self.root = root

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def git(self, *args):
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.test", *args]
        return subprocess.run(command, cwd=self.root, check=True, capture_output=True, text=True).stdout

    def environment(self, env=None):
        """The sandbox's environment with `env` on top; None removes a key."""
        return {key: value for key, value in {**self.sandbox.env, **(env or {})}.items() if value is not None}

    def spawn(self, *args, env=None, cwd=".", **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        command = [BIN / "devkit", *map(str, args)]
        return subprocess.Popen(command, cwd=self.root / cwd, env=self.environment(env), text=True, **options)

    def run(self, *args, status=0, input="", timeout=200, **options):
        """Run `devkit ARGS` and check its exit status, unless `status` is None."""
        with self.spawn(*args, stdin=subprocess.PIPE, **options) as process:
            try:
                out, err = process.communicate(input, timeout)
            finally:
                process.kill()
        assert status in (None, process.returncode), f"exit {process.returncode}\n{out}{err}\n{self.log()[-3000:]}"
        return subprocess.CompletedProcess(args, process.returncode, out, err)

    def json(self, *args, **options):
        return json.loads(self.run("--json", *args, **options).stdout)

    def log(self):
        file = self.root / ".amp/in/server.log"
        return file.read_text() if file.exists() else ""

    def acting(self, env=None):
        """Inside this, the Python API works on this checkout with the sandbox's environment."""
        return Caller(self.root, self.environment(env)).activate()
