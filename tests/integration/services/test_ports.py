from devkit.services import ports
from tests.support.service_projects import create_project, fetch_server_info, format_service_table, run_foreign_server


def test_the_next_free_block_is_taken_and_the_owner_named(sandbox, tmp_path):
    one, two, base = create_project(sandbox, name="one"), create_project(sandbox, name="two"), sandbox.port
    one.run("url")
    assert str(one.root) in two.json("ensure", "--strict-port", status=1)["error"]["message"]
    with run_foreign_server(tmp_path, base + 14, "::1"):
        result = two.json("ensure")
    assert result["url"] == f"http://localhost:{base + 20}"
    assert f"port {base} is leased by {one.root}; using {base + 20} instead of {base}" in result["notes"]


def test_a_lease_holds_until_another_port_is_requested(sandbox):
    app, base = create_project(sandbox), sandbox.port

    def ensure_with_port(port, key="PORT"):
        result = app.json("ensure", env={"PORT": None, key: port and str(port)})
        return int(fetch_server_info(result["url"])["env"]["PORT"]) - 1 - base, result["services"]["web"]["action"]

    assert ensure_with_port(base) == (0, "started")
    assert ensure_with_port(None) == ensure_with_port(base + 1) == (0, "reused")
    assert ensure_with_port(base + 40, "CONDUCTOR_PORT") == (40, "restarted")
    assert app.json("ensure", env={"PORT": "eighty"}, status=2)["error"]["code"] == "bad-port"


def test_with_no_proxy_the_url_is_the_services_own(sandbox):
    result = create_project(sandbox, "front = false", format_service_table()).json("ensure")
    assert result["url"] == f"http://localhost:{sandbox.port + 1}"
    assert ports.is_free(sandbox.port)
