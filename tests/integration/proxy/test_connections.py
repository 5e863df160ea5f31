"""What a connection through the proxy costs: file descriptors and process scans."""

import asyncio
import resource
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from devkit.core import processes
from devkit.project import Project
from devkit.services.addresses import resolve_upstream
from tests.support.proxy_harness import send_request

REQUEST_COUNT = 600


def create_checkout(sandbox, port="$PORT"):
    config = f'[services.web]\ncommand = "python server.py {REQUEST_COUNT} {port}"\n'
    return sandbox.checkout(
        {"devkit.toml": config, "server.py": Path(__file__).with_name("holding_server.py").read_text()}
    )


async def test_600_open_requests_pass_under_a_soft_limit_of_256_which_services_keep(sandbox):
    def lower_file_limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

    port = urlsplit(create_checkout(sandbox).json("ensure", preexec_fn=lower_file_limit)["url"]).port
    connections = [await asyncio.open_connection("127.0.0.1", port) for _ in range(REQUEST_COUNT)]
    try:
        responses = await asyncio.gather(*(send_request(connection, "/held") for connection in connections))
    finally:
        for _, writer in connections:
            writer.close()
    assert {(status, body) for status, _, body in responses} == {(200, b"256")}


@pytest.mark.parametrize("uses_leased_port", [True, False])
def test_a_known_upstream_is_confirmed_with_no_process_scan(sandbox, monkeypatch, uses_leased_port):
    app = create_checkout(sandbox, "$PORT" if uses_leased_port else sandbox.port + 250)
    app.run("ensure")
    with app.acting():
        project = Project.load()
        expected = resolve_upstream(project, "web")
        assert expected.port == sandbox.port + (1 if uses_leased_port else 250)
        with monkeypatch.context() as patch:
            patch.setattr("devkit.services.addresses.Run", lambda *_: pytest.fail("the run was searched again"))
            patch.setattr(processes.psutil, "pids", lambda: pytest.fail("all processes were listed"))
            assert resolve_upstream(project, "web") == expected
