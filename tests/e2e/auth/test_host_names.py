"""`--as` on each host name of a checkout."""

import pytest

from tests.support.cookie_client import ADMIN

SERVER = """
import { createServer } from "node:http";
createServer((request, response) => {
  const url = new URL(request.url, `http://${request.headers.host}`), html = { "content-type": "text/html" };
  if (url.pathname.startsWith("/__dev/log-me-in"))
    return response.writeHead(302, { "set-cookie": "sid=admin; Path=/", location: "/" }).end();
  if (url.pathname === "/tenant")
    return response.writeHead(302, { location: `http://tenant.localhost:${url.port}/` }).end();
  const text = `${url.hostname} received ${request.headers.cookie}`;
  response.writeHead(200, html).end(`<title>${text}</title><h1>${text}</h1>`);
}).listen(process.env.PORT, "127.0.0.1");
"""
CONFIG = '[services.web]\ncommand = "node app.mjs"\n[dev]\nlogin = '


@pytest.fixture(scope="module")
def app(shared_sandbox):
    files = {"app.mjs": SERVER, "reply.json": '{"cookies": {"sid": "admin"}}'}
    return shared_sandbox.checkout({**files, "devkit.toml": CONFIG + '{ command = "cat reply.json" }'})


@pytest.mark.parametrize("login", ['{ command = "cat reply.json" }', '"app"'])
def test_shots_are_signed_in_on_every_host_and_after_a_redirect(app, login):
    app.write("devkit.toml", CONFIG + login)
    named_host, port = app.json("ensure")["named_url"].removeprefix("http://").split(":")
    hosts = [named_host, "127.0.0.1", "acme.localhost"]
    shots = app.json("shot", *(f"http://{host}:{port}/" for host in hosts), "/tenant", "--as", ADMIN)["shots"]
    assert [shot["title"] for shot in shots] == [f"{host} received sid=admin" for host in [*hosts, "tenant.localhost"]]


def test_a_browser_session_is_signed_in_on_every_host_that_it_opens(app):
    port = app.json("ensure")["url"].rpartition(":")[2]
    for host, flags in (("acme.localhost", ["--as", ADMIN]), ("127.0.0.1", ["--as", ADMIN]), ("localhost", [])):
        assert f"{host} received sid=admin" in app.run("browser", "open", f"http://{host}:{port}/", *flags).stdout
    assert "tenant.localhost received sid=admin" in app.run("browser", "open", "/tenant").stdout
    assert "[browser]" not in app.log()


def test_a_host_on_another_machine_receives_no_session(app):
    error = app.json("browser", "open", "http://staging.invalid/", "--as", ADMIN, status=2)["error"]
    assert error["code"] == "login-host" and "staging.invalid" in error["message"]
