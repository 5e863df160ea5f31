from devkit.core.errors import ProjectError


async def test_other_clients_get_the_error_and_a_tunnel_no_details(proxy, client):
    proxy.upstream_error = ProjectError("service-crashed", "web exited: a traceback", "devkit ensure")
    response = await client.post("/api", data=b"x")
    assert (response.status, response.headers["X-Devkit-Door"], await response.json()) == (
        502,
        "down",
        proxy.upstream_error.json(),
    )
    assert "traceback" not in await (await client.get("/", headers={"X-Forwarded-For": "192.0.2.1"})).text()


async def test_an_app_that_refuses_disconnects_or_speaks_no_http(proxy, client):
    async def fetch_error_message():
        return (await (await client.get("/")).json())["error"]["message"]

    proxy.upstream = ("http", "127.0.0.1", proxy.unused_port)
    assert "does not take connections" in await fetch_error_message()
    for response, expected_message in ((b"", "gave no answer"), (b"-ERR unknown\r\n", "not HTTP")):

        async def handle_request(reader, writer, response=response):
            await reader.readuntil(b"\r\n\r\n")
            writer.write(response)

        await proxy.start_raw_app(handle_request)
        assert expected_message in await fetch_error_message()
