"""The sandbox, and which hosts may have an invalid certificate. Every `.test` name is mapped to loopback."""

import http.server
import os
import subprocess
import threading

import pytest

from devkit.browser import sandbox
from devkit.browser.chromium import Chromium
from devkit.browser.executable import find_browser
from devkit.project import Project
from devkit.proxy.certificate import create_server_context
from tests.support.nested_pytest import run_pytest

CONFIG = """
https = true

[services.web]
command = "python -m http.server $PORT --bind 127.0.0.1"

[dev]
hosts = ["*.shop.test"]
"""
UNPRIVILEGED = "unshare --map-user=1000 --map-group=1000"
FIXTURE_TEST = """
import pytest
from playwright.sync_api import Error

def test_certificates(devkit_page):
    assert devkit_page.goto("/").url.startswith("https://") and devkit_page.request.get("/").ok
    assert devkit_page.goto("https://www.shop.test:PORT/").ok
    with pytest.raises(Error):
        devkit_page.goto("https://other.test:PORT/")
"""


def write_launcher(app, script):
    """An executable for DEVKIT_BROWSER. `script` has the real browser in $browser."""
    path = app.write("launcher", f'#!/bin/sh\nbrowser="{find_browser(app.environment())}"\n{script}\n')
    path.chmod(0o755)
    return {"DEVKIT_BROWSER": str(path)}


def allows_user_namespaces():
    return subprocess.run(f"{UNPRIVILEGED} unshare -U true", shell=True, check=False).returncode == 0


def load_project(app, env=None):
    with app.acting(env):
        return Project.load()


@pytest.fixture
def app(sandbox):
    return sandbox.checkout({"devkit.toml": CONFIG, "index.html": "<h1>Shop</h1>"})


@pytest.fixture
def tls_server(app):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.hosts.add(self.headers["Host"].partition(":")[0])
            other_url = f"https://other.test:{self.server.server_port}/"
            script = f"<script src={other_url}app.js></script>" if self.path == "/script" else ""
            self.send_response(302 if self.path == "/redirect" else 200)
            self.send_header("Location", other_url)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(f"<h1>Shop</h1>{script}".encode())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.hosts = set()
        context = create_server_context(load_project(app))
        server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_certificate_errors_are_ignored_only_on_loopback_and_dev_hosts(app, tls_server):
    flags = '--no-proxy-server --host-resolver-rules="MAP *.test 127.0.0.1"'
    app.sandbox.env |= write_launcher(app, f'exec "$browser" {flags} "$@"')
    port = tls_server.server_port
    urls = [
        f"https://{host}:{port}/{path}"
        for host, path in [
            ("www.shop.test", ""),
            ("other.test", ""),
            ("localhost", "redirect"),
            ("127.0.0.1", "script"),
        ]
    ]
    front, listed, other, redirected, scripted = app.json("shot", "/", *urls, status=1)["shots"]
    assert front["url"].startswith("https://") and not front["problems"] and not listed["problems"]
    for shot in (other, redirected):
        assert "ERR_CERT_AUTHORITY_INVALID" in shot["problems"][0]["message"]
    assert scripted["status"] == 200 and "ERR_CERT_AUTHORITY_INVALID" in str(scripted["warnings"])
    assert "other.test: ERR_CERT_AUTHORITY_INVALID" in app.log()

    app.write("test_shop.py", FIXTURE_TEST.replace("PORT", str(port)))
    assert "1 passed" in (output := run_pytest(app, "test_shop.py")), output
    assert tls_server.hosts == {"www.shop.test", "localhost", "127.0.0.1"}


@pytest.mark.parametrize("is_refused", [False, True])
async def test_a_user_who_is_not_root_gets_the_sandbox_where_the_machine_allows(app, monkeypatch, is_refused):
    has_namespaces = allows_user_namespaces()
    prefix = UNPRIVILEGED if has_namespaces and os.geteuid() == 0 else ""
    refusal = 'case "$*" in *--no-sandbox*) ;; *) echo "No usable sandbox!" >&2; exit 1;; esac\n' if is_refused else ""
    project = load_project(app, write_launcher(app, f'{refusal}echo "$@" >"$0.args"\nexec {prefix} "$browser" "$@"'))
    monkeypatch.setattr(sandbox, "should_request_sandbox", lambda: True)
    chromium = await Chromium.start(project.context.env, lambda: project)
    try:
        assert await (await chromium.browser.new_page()).evaluate("1 + 1") == 2
    finally:
        await chromium.close()
    is_unsandboxed = "--no-sandbox" in (app.root / "launcher.args").read_text()
    assert is_unsandboxed == (is_refused or not has_namespaces)
    assert is_unsandboxed == (project.log_path.exists() and sandbox.UNAVAILABLE_MESSAGE in app.log())
