"""A server that is silent because of a request or a debugger has until `busy_timeout`."""

import json
import os
import socket
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection

import psutil

from devkit.services import connections
from tests.support.sandbox import wait_until
from tests.support.service_projects import create_project, format_service_table, list_started_pids


def start_blocking_request(app, port):
    (app.root / "blocked").unlink(missing_ok=True)
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request("GET", "/block")
    wait_until((app.root / "blocked").exists)
    return connection


def test_a_one_thread_server_in_a_slow_request_is_reused(sandbox):
    health = {"command": "curl --silent --noproxy '*' http://127.0.0.1:$PORT/"}
    settings = {"flags": "--one-thread", "wedge_timeout": 0.5}
    app = create_project(
        sandbox, format_service_table(**settings), format_service_table("api", health=health, **settings)
    )
    os.mkfifo(app.root / "release")
    api_port = app.json("ensure")["services"]["api"]["port"]
    with (
        closing(start_blocking_request(app, sandbox.port)) as proxied,
        closing(start_blocking_request(app, api_port)) as direct,
        app.spawn("ensure", "--json") as ensure,
    ):
        waiting_names = set()
        for line in ensure.stderr:
            if "silent with a request open" in line:
                waiting_names.add(line.partition(":")[0])
            if waiting_names == {"web", "api"}:
                break
        assert waiting_names == {"web", "api"}
        app.write("release", "")
        for connection in (proxied, direct):
            with connection.getresponse() as response:
                assert response.status == 200
        result = json.loads(ensure.communicate(timeout=60)[0])
    assert [each["action"] for each in result["services"].values()] == ["reused", "reused"]
    assert len(list_started_pids(app)) == 2


def test_a_handler_whose_client_has_left_is_waited_for_until_busy_timeout(sandbox):
    app = create_project(sandbox, format_service_table(flags="--one-thread", wedge_timeout=0.5, busy_timeout=3))
    os.mkfifo(app.root / "release")
    start_blocking_request(app, app.json("ensure")["services"]["web"]["port"]).close()
    outcome = app.json("ensure")["services"]["web"]
    assert outcome["action"] == "restarted"
    assert outcome["reason"].startswith("silent with a request open for ")


def test_node_paused_in_its_inspector_is_waited_for_until_busy_timeout(sandbox):
    inspector_port = sandbox.port + 50
    server = "require('http').createServer((_, response) => response.end()).listen(process.env.PORT, '127.0.0.1');"
    debugger = f"""
        const [target] = await (await fetch("http://127.0.0.1:{inspector_port}/json")).json();
        const socket = new WebSocket(target.webSocketDebuggerUrl);
        socket.onopen = () => ["enable", "pause"].forEach((name, id) =>
            socket.send(JSON.stringify({{id, method: `Debugger.${{name}}`}})));
        socket.onmessage = (event) => event.data.includes('"Debugger.paused"') && console.log("paused");
    """
    command = f"node --inspect=127.0.0.1:{inspector_port} server.js"
    files = {"server.js": server + "setInterval(() => {}, 200);", "debugger.mjs": debugger}
    app = create_project(sandbox, format_service_table(command=command, wedge_timeout=0.5, busy_timeout=3), files=files)
    app.run("ensure")
    app.run("task", "debugger", "--", "node", "debugger.mjs")
    wait_until(lambda: app.json("task", "debugger")["last_lines"] == ["paused"])
    assert app.json("ensure")["services"]["web"]["reason"].startswith("silent with a request open for ")


def test_a_connection_within_the_service_is_no_open_request():
    server = socket.create_server(("127.0.0.1", 0))
    with server, socket.create_connection(server.getsockname()), server.accept()[0]:
        assert not connections.has_open_request([psutil.Process()], set())


def test_a_server_outside_the_run_is_judged_by_its_clients_sockets():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        address = server.getsockname()
        with socket.create_connection(address), server.accept()[0]:
            assert not connections.has_local_client(address[1])  # our own probe
        code = f"import socket; socket.create_connection({address}).recv(1)"
        with subprocess.Popen([sys.executable, "-c", code]), server.accept()[0]:
            assert connections.has_local_client(address[1])
