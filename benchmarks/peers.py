"""The tools that devkit is compared with, and a clock for whole processes.

They are installed once into a cache directory. Each gets the same browser as devkit and a home of its own.
"""

import contextlib
import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import psutil

from devkit.browser.executable import find_browser
from tests.support.sandbox import is_alive, wait_until

PAGE = Path(__file__).parent / "page"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "devkit-peers"
NPM = ["agent-browser@0.41.2", "@playwright/cli@0.1.22", "pm2@7.0.4", "wait-on@9.5.1"]
PYPI = ["shot-scraper==1.12"]
TIMEOUT = 120

# shot-scraper has no option for the browser's path.
SHOT_SCRAPER = Path(__file__).parent / "shot_scraper_here.py"


def run(argv, env=None, cwd=None, check=True, timeout=TIMEOUT):
    done = subprocess.run(
        list(map(str, argv)),
        env=env,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    if check and done.returncode:
        raise RuntimeError(f"{' '.join(done.args)} gave exit {done.returncode}\n{done.stdout}{done.stderr}")
    return done


def timed(*argvs, env=None, cwd=None, runs=10, warmup=1, before=None, check=True):
    """The median seconds that the commands take, one after another. `before()` runs off the clock, each time."""
    times = []
    for _ in range(warmup + runs):
        if before:
            before()
        began = time.perf_counter()
        for argv in argvs:
            run(argv, env, cwd, check)
        times.append(time.perf_counter() - began)
    return statistics.median(times[warmup:])


def ms(seconds):
    return f"{seconds * 1000:,.{1 if seconds < 0.01 else 0}f} ms"


def table(header, rows):
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows])


def install():
    stamp, wanted = CACHE / "installed", " ".join(NPM + PYPI)
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"installing the peers into {CACHE}", file=sys.stderr)
    CACHE.mkdir(parents=True, exist_ok=True)
    run(["npm", "install", "--prefix", CACHE, "--ignore-scripts", "--no-audit", "--no-fund", *NPM], timeout=900)
    uv = [sys.executable, "-m", "uv"]
    run([*uv, "venv", "--allow-existing", "--python", sys.executable, CACHE / "venv"])
    run([*uv, "pip", "install", "--python", CACHE / "venv", *PYPI], timeout=900)
    stamp.write_text(wanted)


class Peers:
    """Its methods give command lines; run them with `env`. Leaving the block ends whatever they started."""

    def __init__(self, directory):
        install()
        self.directory = Path(directory)
        self.directory.mkdir(parents=True, exist_ok=True)
        self._home = Path(tempfile.mkdtemp(prefix="peers-"))  # short, because it holds Unix sockets
        self._id = uuid.uuid4().hex
        browser = find_browser(os.environ)
        config = self._home / "playwright.json"
        launch = {"executablePath": browser, "chromiumSandbox": False}
        config.write_text(json.dumps({"browser": {"browserName": "chromium", "launchOptions": launch}}))
        self.env = {
            **{key: value for key, value in os.environ.items() if not key.startswith("XDG_")},
            "HOME": str(self._home),
            "DEVKIT_PEERS": self._id,
            "AGENT_BROWSER_EXECUTABLE_PATH": browser,
            "AGENT_BROWSER_NO_VERSION_CHECK": "1",
            "PLAYWRIGHT_MCP_CONFIG": str(config),
            "NO_UPDATE_NOTIFIER": "1",
            "PM2_HOME": str(self._home / "pm2"),
            "PM2_DISCRETE_MODE": "true",
            "PM2_DISABLE_VERSION_CHECK": "1",
            "SHOT_SCRAPER_BROWSER": browser,
        }

    def agent_browser(self, *args):
        """The native binary: the npm shim would add Node's start-up to each call."""
        architecture = {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
        binary = CACHE / f"node_modules/agent-browser/bin/agent-browser-{sys.platform}-{architecture}"
        binary.chmod(0o755)
        return [binary, *args]

    def playwright_cli(self, *args):
        return [CACHE / "node_modules/.bin/playwright-cli", *args]

    def pm2(self, *args):
        return [CACHE / "node_modules/.bin/pm2", *args]

    def wait_on(self, *args):
        return [CACHE / "node_modules/.bin/wait-on", *args]

    def shot_scraper(self, *args):
        return [CACHE / "venv/bin/python", SHOT_SCRAPER, *args]

    def stop(self):
        """End the daemons and browsers that were started with `env`."""
        started = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.environ().get("DEVKIT_PEERS") == self._id:
                    started += [process, *process.children(recursive=True)]
        for process in started:
            with contextlib.suppress(psutil.Error):
                process.kill()
        wait_until(lambda: not any(is_alive(process.pid) for process in started))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if (self._home / "pm2/pm2.pid").exists():  # its daemon rewrites its title, and its environment with it
            run(self.pm2("kill"), self.env, check=False)
        self.stop()
        shutil.rmtree(self._home, ignore_errors=True)
