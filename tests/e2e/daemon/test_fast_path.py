"""A warm command is answered by the daemon on one connection, and its client imports next to nothing."""

import re

import pytest

from devkit.core import paths

FAST_PATH_MODULES = {"devkit", "devkit.entry", "devkit.core", "devkit.core.paths", "devkit.ipc", "devkit.ipc.protocol"}
# Loaded by the client and by the daemon, so it also records a connection that the daemon makes to itself.
SITECUSTOMIZE = """
import os, sys

def record_connection(event, arguments):
    if event == "socket.connect" and arguments[1] == os.environ["WATCHED_SOCKET"]:
        with open(os.environ["CONNECTIONS_FILE"], "a") as file:
            print(os.getpid(), file=file)

sys.addaudithook(record_connection)
"""


@pytest.fixture(scope="module")
def audit_env(app, tmp_path_factory):
    """Start the services and a browser session, and return the variables that record connections."""
    hook_directory = tmp_path_factory.mktemp("audit")
    (hook_directory / "sitecustomize.py").write_text(SITECUSTOMIZE)
    env = {
        "PYTHONPATH": str(hook_directory),
        "WATCHED_SOCKET": paths.get_daemon_socket_path(app.environment(), str(app.root)),
        "CONNECTIONS_FILE": str(app.root.parent / "connections"),
    }
    app.run("browser", "open", "/orders", env=env)
    return env


@pytest.mark.parametrize(
    ("command", "expected_output", "expected_health_checks"),
    [
        ("ensure", "reused", 1),
        ("status", "healthy", 1),
        ("url", "http://localhost:", 0),
        ("env", "export WEB_PORT=", 0),
        ("exec -- printenv DEVKIT_URL", "http://localhost:", 0),
        ("logs", "starting web", 0),
        ("preflight", "service:web", 1),
        ("shot /orders", ".png", 1),
        ("shot /orders --as ann@example.test", "ann@example.test", 1),
        ("browser open /orders", "Orders", 1),
        ("browser text", "Three orders", 0),
    ],
)
def test_a_warm_command_takes_the_fast_path(app, audit_env, command, expected_output, expected_health_checks):
    connections_file, health_checks_file = app.write("../connections", ""), app.write("../health-checks", "")
    with app.spawn(*command.split(), env=audit_env | {"PYTHONPROFILEIMPORTTIME": "1"}) as client:
        stdout, stderr = client.communicate(timeout=120)
    assert client.returncode == 0 and expected_output in stdout, stdout + stderr
    assert set(re.findall(r"\| +(devkit\S*)$", stderr, re.M)) == FAST_PATH_MODULES
    assert not re.search(r"\| +(argparse|msgspec|pathlib|typing)$", stderr.partition("| site\n")[2], re.M)
    assert connections_file.read_text().split() == [str(client.pid)]
    assert len(health_checks_file.read_text()) == expected_health_checks
