"""The builder's access control, and the `devkit agents ui` command."""

import os
import socket
from pathlib import Path

import httpx2
import psutil
import pytest

from tests.support.builder_harness import start_builder
from tests.support.sandbox import wait_until

PATHS = ["/", "/threads", "/threads/T-1/1", "/images/1", "/assets/live.js", "/connect", "/do/save", "/nowhere"]


@pytest.fixture(scope="module")
def builder(tmp_path_factory):
    with start_builder(tmp_path_factory.mktemp("builder")) as harness:
        yield harness


@pytest.fixture(scope="module")
def http():
    with httpx2.Client(trust_env=False, timeout=60) as client:
        yield client


def test_no_path_answers_without_the_token(builder, http):
    for path in PATHS:
        for query in ("", "?token=", "?token=wrong", "?token=%C3%BC", f"?token={builder.token[:-1]}"):
            for method in ("GET", "POST"):
                assert http.request(method, builder.origin + path + query).status_code == 401
    refusal = http.get(builder.origin, headers={"Accept": "text/html"})
    assert "devkit agents ui" in refusal.text
    assert builder.token not in refusal.text


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "shop.example.test"},
        {"Host": "127.0.0.1.example.test:{port}"},
        {"Origin": "http://shop.example.test"},
        {"Origin": "http://127.0.0.1:2000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ],
)
def test_another_host_or_origin_is_refused_even_with_the_token(builder, http, headers):
    headers = {name: value.format(port=httpx2.URL(builder.url).port) for name, value in headers.items()}
    key = builder.put_agent()
    assert http.get(builder.url, headers=headers).status_code == 403
    assert http.post(builder.build_url("/do/delete"), json={"agent": key}, headers=headers).status_code == 403
    assert builder.get_agent(key).ok


def test_the_link_opens_from_anywhere_and_sets_no_cookie_that_the_app_would_get(builder, http):
    page = http.get(builder.url, headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    assert (page.status_code, "Set-Cookie" in page.headers) == (200, False)
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]


def test_a_wrong_request_gets_a_clear_error(builder, http):
    def get_status_and_code(response):
        return response.status_code, response.json()["error"]["code"]

    assert get_status_and_code(http.post(builder.build_url("/do/save"), content=b"\xff{")) == (400, "bad-request")
    assert get_status_and_code(http.post(builder.build_url("/do/send"), content=b" " * 16_000_001)) == (
        413,
        "too-large",
    )
    assert get_status_and_code(http.post(builder.build_url("/do/start"), json={"agent": "general", "text": " "})) == (
        400,
        "bad-message",
    )
    assert get_status_and_code(http.post(builder.build_url("/do/delete"), json={"agent": "../x"})) == (400, "bad-agent")
    assert get_status_and_code(http.get(builder.build_url("/threads/T-0"))) == (404, "unknown-thread")
    assert get_status_and_code(http.get(builder.build_url("/assets/..%2Froutes.py"))) == (404, "not-found")
    assert get_status_and_code(http.get(builder.build_url("/connect", "&server=traker"))) == (404, "unknown-server")


def test_the_page_works_with_no_project_and_no_model_and_its_command_is_safe_to_repeat(sandbox, http):
    checkout = sandbox.checkout()
    first = checkout.json("agents", "ui")
    listening = [
        connection.laddr
        for process in sandbox.processes()
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    ]
    assert listening == [("127.0.0.1", first["port"])]
    assert "The chat needs a model" in http.get(first["url"]).text
    assert http.post(first["url"].replace("/?", "/do/chat?"), json={"text": "hi"}).json()["error"]["code"] == "no-model"
    changes = {"label": "By hand", "description": "No model was asked"}
    assert (
        http.post(first["url"].replace("/?", "/do/save?"), json={"changes": changes}).json()["saved"]["key"]
        == "by-hand"
    )

    again = checkout.json("agents", "ui", env={"DEVKIT_MODEL": "openai/scripted"})
    assert (again["action"], again["url"]) == ("reused", first["url"])
    [env_directory] = sandbox.home.glob("**/builder/env")
    assert list(env_directory.iterdir()) == []
    assert "The chat needs a model" not in http.get(first["url"]).text
    with socket.create_server(("127.0.0.1", 0)) as other_server:
        port_error = checkout.json("agents", "ui", "--port", other_server.getsockname()[1], status=1)
    assert port_error["error"]["code"] == "port-taken"

    checkout.run("stop", "devkit-agents-ui")
    restarted = checkout.json("agents", "ui")
    assert restarted["port"] == first["port"]
    assert (http.get(first["url"]).status_code, http.get(restarted["url"]).status_code) == (401, 200)
    wait_until(lambda: checkout.log().count("listens on port") == 2)
    assert restarted["url"].split("=")[1] not in checkout.log()
    assert checkout.git("status", "--porcelain") == ""


def test_a_terminal_opens_the_browser_without_putting_the_token_on_a_command_line(builder):
    opener = builder.app.write("opener", '#!/bin/sh\necho "$1" > "$0.part" && mv "$0.part" "$0.opened"\n')
    opener.chmod(0o755)
    terminal_primary, terminal_secondary = os.openpty()
    with (
        open(terminal_primary),
        open(terminal_secondary),
        builder.app.spawn("agents", "ui", stdout=terminal_secondary, env={"BROWSER": str(opener)}),
    ):
        wait_until(opener.with_suffix(".opened").exists)
    file = Path(opener.with_suffix(".opened").read_text().strip().removeprefix("file://"))
    assert (builder.url in file.read_text(), file.stat().st_mode & 0o777) == (True, 0o600)
