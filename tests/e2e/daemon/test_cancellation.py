import signal

import devkit
from tests.support.sandbox import wait_until
from tests.support.service_projects import create_project


def test_a_disconnected_client_cancels_the_step_that_its_command_started(sandbox):
    config = '[services.web]\ncommand = "python -m http.server $PORT --bind 127.0.0.1"'
    app = create_project(sandbox, config, files={"index.html": "<!doctype html><title>Orders</title><h1>Orders</h1>"})
    app.run("browser", "open", "/")
    for number in (signal.SIGINT, signal.SIGKILL):
        script = f"fetch('/index.html?started-{number}').then(() => new Promise(() => {{}}))"
        with app.spawn("browser", "eval", script, "--timeout", "300") as client:
            wait_until(lambda number=number: f"started-{number}" in app.log())
            client.send_signal(number)
        with app.acting():  # the session takes one step at a time, so this one runs only if that one was dropped
            assert devkit.browse(["eval", "6 * 7"]).value == 42
