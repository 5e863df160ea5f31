"""Secrets in images and panes, with a real browser and tmux."""

import pytest
from PIL import Image, ImageChops

from tests.support.sandbox import wait_until
from tests.unit.core.test_masking import GITHUB_TOKEN, generate_token

PAGE = """<!doctype html><meta charset=utf-8><body style="font: 18px monospace">
<p>Forgot your password? django.db.backends.postgresql
<table><tr><td>DB_PASSWORD<td>{weak}<tr><td>token<td>{token}</table>
<dl>
    <dt>Admin password</dt>
    <dd>{weak}</dd>
</dl>
<p><label>Admin password <input name=field value={weak}></label> <input aria-label=Password value={weak}>
<p>split <b>{start}</b><abbr>{end}</abbr> <span id=host></span>
<p><input size=40 value="{secret}"> <textarea>{secret}</textarea>
<p><svg width=500 height=30><text y=20>{secret}</text></svg>
<p><iframe width=500 height=50 srcdoc="<code>{secret}</code>"></iframe>
<p id=live></p><div style="height: 900px"></div><p>{secret}
<script>
host.attachShadow({{mode: "closed"}}).innerHTML = "{secret}";
setInterval(() => (live.textContent = "live {secret}"), 16);
</script>"""
SERVER = """
import os
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

class Handler(SimpleHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        print("received " + body + " end" + chr(10), end="")  # one write, or concurrent requests interleave
        self.send_response(204)
        self.end_headers()

ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
LOGIN_PAGE = """<!doctype html><p>Forgot your password?<p><label>Password <input type=password
oninput="console.log('console', this.value); fetch('/', {method: 'POST', body: this.value})"></label>"""
SECRETS = [generate_token(32, seed=seed) for seed in range(2)]


def render_page(secret, weak, token):
    return PAGE.format(secret=secret, start=secret[:10], end=secret[10:], weak=weak, token=token)


@pytest.fixture(scope="module")
def app(shared_sandbox):
    files = {
        "devkit.toml": '[services.web]\ncommand = "python server.py"\n',
        "server.py": SERVER,
        "login.html": LOGIN_PAGE,
        "index.html": "Home",
        ".env": f"FIRST={SECRETS[0]}\nSECOND={SECRETS[1]}\nDB_PASSWORD=postgres\nADMIN_PASSWORD=password\n",
        "first.html": render_page(SECRETS[0], "postgres", GITHUB_TOKEN),
        "second.html": render_page(SECRETS[1], "password", GITHUB_TOKEN[:4] + generate_token(36, seed=1)),
    }
    return shared_sandbox.checkout(files)


def test_a_shot_shows_nothing_of_a_secret_and_keeps_ordinary_words(app):
    shots = app.json("shot", "/first.html", "/second.html", "--full")["shots"]
    with Image.open(app.root / shots[0]["path"]) as first, Image.open(app.root / shots[1]["path"]) as second:
        difference = ImageChops.difference(first.convert("L"), second.convert("L"))
        assert difference.getextrema()[1] < 40  # what is left is the edge of a blur
        first_line = first.convert("L").crop((0, 20, 700, 38))
    assert first_line.histogram()[0x33] < 200 and first_line.getextrema()[0] < 0x33


def test_a_typed_password_never_reaches_the_pane_or_the_log(app, shared_sandbox):
    app.run("browser", "open", "/login.html")
    app.run("browser", "fill", "Password", "open sesame!")
    wait_until(lambda: "received *** end" in app.log() and "console ***" in app.log())
    app.run("browser", "reload")
    app.run("browser", "type", "Password", "x9-sesame")
    wait_until(lambda: app.log().count("received *** end") == 7)
    pane = shared_sandbox.tmux("capture-pane", "-p", "-J", "-S", "-", "-t", "=dev:=app/web")
    assert "received *** end" in pane and "sesam" not in pane + app.log()
    app.run("browser", "fill", "Password", "password")
    assert "Forgot your password?" in app.run("browser", "text").stdout
