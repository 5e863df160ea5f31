import asyncio
import os
import ssl
import subprocess

import pytest
from aiohttp import web

from tests.support.proxy_harness import NAVIGATION


def get_https_url(proxy):
    return proxy.url.replace("http", "https")


async def test_the_proxy_signs_its_own_certificate_and_tells_the_app_the_scheme(proxy, client):
    proxy.configure("https = true", env={"PATH": "/nowhere"})
    proxy.serve_pages({"/": lambda request: web.Response(text=request.headers["X-Forwarded-Proto"])})
    for headers in ({}, {"Sec-Fetch-Dest": "script"}):
        assert await (await client.get(get_https_url(proxy), headers=headers)).text() == "https"
    file = proxy.project.state_directory / "tls/self-signed.pem"
    assert file.stat().st_mode & 0o077 == 0
    trusting_context = ssl.create_default_context(cafile=file)
    for name in ("localhost", f"{proxy.project.host_label}.localhost", "127.0.0.1"):
        assert (await client.get(get_https_url(proxy), ssl=trusting_context, server_hostname=name)).status == 200


async def test_a_websocket_passes_over_tls(proxy, client):
    async def echo_message(request):
        server_socket = web.WebSocketResponse()
        await server_socket.prepare(request)
        await server_socket.send_bytes(await server_socket.receive_bytes())
        await server_socket.close(code=4001)
        return server_socket

    proxy.app = echo_message
    async with client.ws_connect(get_https_url(proxy)) as client_socket:
        await client_socket.send_bytes(large := os.urandom(3 << 20))
        assert await client_socket.receive_bytes() == large
        assert (await client_socket.receive()).data == 4001


async def test_a_visit_over_plain_http_is_sent_to_https(proxy, client):
    proxy.configure("https = true")
    response = await client.get("/a%2Fb?c=%20", headers=NAVIGATION, allow_redirects=False)
    assert (response.status, response.headers["Location"]) == (307, f"{get_https_url(proxy)}/a%2Fb?c=%20")


@pytest.mark.parametrize("has_authority", [True, False])
async def test_mkcert_is_used_once_it_has_an_authority_and_none_is_made(proxy, client, tmp_path, has_authority):
    env = {"CAROOT": str(tmp_path / "authority")}
    if has_authority:
        await asyncio.to_thread(subprocess.run, ["mkcert", "x.test"], cwd=tmp_path, env=os.environ | env, check=True)
    proxy.configure("https = true", env)
    proxy.serve_pages({"/": "ok"})
    trusting_context = has_authority and ssl.create_default_context(cafile=tmp_path / "authority/rootCA.pem")
    assert (await client.get(get_https_url(proxy), ssl=trusting_context)).status == 200
    assert (tmp_path / "authority/rootCA.pem").exists() == has_authority
