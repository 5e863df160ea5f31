"""The proxy is transparent to the app and to its clients."""

import asyncio
import os
import socket

import aiohttp
import psutil
import pytest
from aiohttp import web

from devkit.proxy import certificate, listener
from devkit.proxy.upstream import UpstreamConnection
from tests.support.proxy_harness import NAVIGATION, wait_until_async

END = b"\r\n\r\n"
GET = b"GET / HTTP/1.1\r\nHost: localhost" + END
OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2" + END + b"ok"


async def start_scripted_app(proxy, *responses, **options):
    """Start an app that sends `responses` in order on each connection, then closes it. Returns its requests."""
    received = []

    async def handle_request(reader, writer):
        for response in responses:
            received.append(await reader.readuntil(END))
            writer.write(response)

    await proxy.start_raw_app(handle_request, **options)
    return received


@pytest.mark.parametrize(
    "target",
    [b"/a%2Fb/../c//d%zz;x?q=%20+|[]&q=2", b"//other/x?", b"/__devtools", b"/x/__dev/", "/é?q=ü".encode() + b"\xff"],
)
async def test_a_request_arrives_byte_for_byte(proxy, target):
    received = await start_scripted_app(proxy, OK)
    headers = [b"host: shop.localhost:9", b"Cookie: a=1", b"X-odd_CASE: caf\xe9", b"Cookie: b=" + b"2" * 30_000, b"E: "]
    request = b"\r\n".join([b"BAN " + target + b" HTTP/1.1", *headers]) + END
    reader, writer = await proxy.connect()
    writer.write(request)
    assert await reader.readexactly(len(OK)) == OK
    assert received == [request]


RESPONSES = [
    b"200 Fine\r\nSet-Cookie: a=1\r\nx-case: caf\xe9\r\nSet-Cookie: b=2\r\nContent-Length: 2\r\n\r\nhi",
    b"302 Found\r\nLocation: /next?x=%2F\r\nContent-Length: 0\r\n\r\n",
    b'304 Not Modified\r\nETag: "1"\r\nContent-Length: 99\r\n\r\n',
    b"204 No Content\r\n\r\n",
    b"206 Partial\r\nContent-Type: text/html\r\nContent-Range: bytes 0-5/9\r\nContent-Length: 6\r\n\r\n<html>",
    b"200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 3\r\n\r\n\x1f\x8b!",
    b"200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n",
    b"103 Early Hints\r\nLink: </a.css>; rel=preload\r\n\r\n" + OK,
]


async def test_responses_arrive_byte_for_byte_on_one_connection(proxy):
    responses = [b"HTTP/1.1 " + response for response in RESPONSES]
    await start_scripted_app(proxy, *responses)
    reader, writer = await proxy.connect()
    for response in responses:
        writer.write(b"GET / HTTP/1.1\r\nHost: localhost\r\nSec-Fetch-Dest: document" + END)
        assert await reader.readexactly(len(response)) == response


async def test_a_browsers_assets_and_pages_share_a_connection_and_only_pages_are_touched(proxy):
    page = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 6" + END + b"<head>"
    large = b"HTTP/1.1 200 OK\r\nContent-Length: 20000000" + END + bytes(20_000_000)
    received = await start_scripted_app(proxy, page, large, page, page, OK, b"HTTP/1.1 200 OK" + END + b"last")
    reader, writer = await proxy.connect()

    def send_get(destination, path=b"/"):
        writer.write(request := b"GET %b HTTP/1.1\r\nHost: localhost\r\nSec-Fetch-Dest: %b" % (path, destination) + END)
        return request

    for response in (page, large, page):
        request = send_get(b"script")
        assert (await reader.readexactly(len(response)) == response, received[-1]) == (True, request)
    for path in (b"/__dev/sudo", b"/_%5Fdev/sudo"):
        send_get(b"image", path)
        await reader.readuntil(b"dashboard: /__dev/sudo")
    send_get(b"document")
    assert b"console.js" in await reader.readuntil(b"\r\n0" + END)
    send_get(b"style")
    assert await reader.readexactly(len(OK)) == OK
    send_get(b"font")
    assert (await reader.read()).endswith(END + b"last")


async def test_head_and_pipelined_requests(proxy):
    responses = [OK, OK[:-2], b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked" + END, OK]
    await start_scripted_app(proxy, *responses)
    reader, writer = await proxy.connect()
    writer.write(GET + GET.replace(b"GET", b"HEAD") * 2 + GET)
    assert await reader.readexactly(len(b"".join(responses))) == b"".join(responses)


async def test_an_app_that_ends_its_body_by_closing_the_connection(proxy, client):
    await start_scripted_app(proxy, b"HTTP/1.0 200 OK" + END + b"until the end")
    for _ in range(3):
        assert await (await client.get("/")).text() == "until the end"
    reader, writer = await proxy.connect()
    writer.write(b"GET / HTTP/1.0" + END)
    assert await reader.read() == b"HTTP/1.1 200 OK\r\nConnection: close" + END + b"until the end"


@pytest.mark.parametrize("framing", [b"Content-Length: 9\r\n\r\nhalf", b"Transfer-Encoding: chunked\r\n\r\n1\r\nh\r\n"])
async def test_a_body_cut_short_stays_cut_short(proxy, client, framing):
    await start_scripted_app(proxy, b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n" + framing)
    for headers in ({}, NAVIGATION):
        with pytest.raises(aiohttp.ClientPayloadError):
            await (await client.get("/", headers=headers)).read()


@pytest.mark.parametrize(
    ("content_type", "first_chunk"), [("text/event-stream", b"data: 1\n\n"), ("text/html", b"<head><p>shell")]
)
async def test_a_stream_flows_and_the_app_sees_its_reader_leave(proxy, client, content_type, first_chunk):
    disconnected = asyncio.Event()

    async def handle_request(request):
        response = web.StreamResponse(headers={"Content-Type": content_type})
        await response.prepare(request)
        await response.write(first_chunk)
        try:
            await asyncio.Future()
        finally:
            disconnected.set()

    proxy.app = handle_request
    response = await client.get("/", headers=NAVIGATION)
    await response.content.readuntil(first_chunk[-6:])
    response.close()
    await disconnected.wait()


async def test_uploads_chunked_compressed_and_expecting(proxy, client):
    async def handle_request(request):
        if request.headers.get("Expect"):
            await request.writer.write(b"HTTP/1.1 100 Continue" + END)
        return web.json_response([request.headers.get("Content-Encoding"), await request.text()])

    proxy.app = handle_request
    for options in ({}, {"chunked": True}, {"expect100": True}, {"compress": "gzip"}):
        response = await client.post("/", data=b"body", **options)
        assert await response.json() == [options.get("compress"), "body"]


async def test_an_early_refusal_of_an_upload_arrives(proxy):
    async def handle_request(reader, writer):
        await reader.readuntil(END)
        writer.write(b"HTTP/1.1 413 Too Large\r\nContent-Length: 0" + END)
        await reader.read()

    await proxy.start_raw_app(handle_request)
    reader, writer = await proxy.connect()
    writer.write(b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999" + END + b"start")
    assert (await reader.readuntil(END)).startswith(b"HTTP/1.1 413")


async def test_a_gigabyte_each_way_in_flat_memory(proxy):
    size, chunk, process = 1 << 30, bytes(1 << 20), psutil.Process()
    peak = before = process.memory_info().rss

    async def send_body(writer):
        for _ in range(size // len(chunk)):
            writer.write(chunk)
            await writer.drain()

    async def receive_body(reader):
        nonlocal peak
        await reader.readuntil(END)
        for count in range(size // len(chunk)):
            assert await reader.readexactly(len(chunk)) == chunk
            peak = max(peak, process.memory_info().rss)
            if count < 50:
                await asyncio.sleep(0.01)  # a slow reader, so that only back pressure keeps memory flat

    async def handle_request(reader, writer):
        await receive_body(reader)
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d" % size + END)
        await send_body(writer)

    await proxy.start_raw_app(handle_request)
    reader, writer = await proxy.connect()
    writer.write(b"PUT / HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d" % size + END)
    await send_body(writer)
    await receive_body(reader)
    assert peak - before < 100 << 20


async def test_websockets_keep_subprotocols_compression_and_close_codes(proxy, client):
    closed = []

    async def handle_request(request):
        if request.path == "/no":
            return web.Response(status=401)
        server_socket = web.WebSocketResponse(protocols=["second"], max_msg_size=0)
        await server_socket.prepare(request)
        await server_socket.send_str("welcome")
        async for message in server_socket:
            await (
                server_socket.close(code=4001, message=b"bye")
                if message.data == "end"
                else server_socket.send_bytes(message.data)
            )
        closed.append(server_socket.close_code)
        return server_socket

    proxy.app = handle_request
    async with client.ws_connect("/", protocols=["first", "second"], compress=15, max_msg_size=0) as client_socket:
        assert (client_socket.protocol, client_socket.compress, await client_socket.receive_str()) == (
            "second",
            15,
            "welcome",
        )
        await client_socket.send_bytes(large := os.urandom(6 << 20))
        assert await client_socket.receive_bytes() == large
        await client_socket.send_str("end")
        assert (await client_socket.receive())[1:] == (4001, "bye")
    async with client.ws_connect("/") as client_socket:
        await client_socket.close(code=4002)
    await wait_until_async(lambda: 4002 in closed)
    with pytest.raises(aiohttp.WSServerHandshakeError, match="401"):
        await client.ws_connect("/no")
    assert (await client.get("/no")).status == 401


async def test_last_bytes_of_an_upgraded_connection_pass_both_ways(proxy):
    switch_response = b"HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\nUpgrade: websocket" + END
    upgrade = b"GET / HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket" + END
    await start_scripted_app(proxy, switch_response + b"and goodbye")
    reader, writer = await proxy.connect()
    writer.write(upgrade)
    assert await reader.read() == switch_response + b"and goodbye"
    received = []

    async def read_slowly(reader, writer):
        await reader.readuntil(END)
        writer.write(switch_response)
        count = 0
        while chunk := await reader.read(1 << 17):
            count += len(chunk)
            await asyncio.sleep(0.001)
        received.append(count)

    await proxy.start_raw_app(read_slowly)
    reader, writer = await proxy.connect()
    writer.write(upgrade)
    await reader.readuntil(END)
    writer.write(b"x" * 30_000_000)
    writer.close()
    assert await wait_until_async(lambda: received) == [30_000_000]


async def test_an_app_with_its_own_certificate(proxy, client):
    await start_scripted_app(proxy, OK, ssl=certificate.create_server_context(proxy.project))
    assert await (await client.get("/")).text() == "ok"


async def test_listens_on_loopback_alone_in_both_families(proxy):
    await start_scripted_app(proxy, OK)
    listeners = [connection for connection in psutil.Process().net_connections() if connection.status == "LISTEN"]
    addresses = {connection.laddr.ip for connection in listeners if connection.laddr.port == proxy.port}
    assert addresses == {"127.0.0.1", "::1"}
    for address in addresses:
        reader, writer = await proxy.connect(address)
        writer.write(GET)
        assert await reader.readexactly(len(OK)) == OK


async def test_a_port_taken_in_one_family_is_not_half_opened(proxy):
    port = proxy.unused_port
    with socket.create_server(("::1", port), family=socket.AF_INET6), pytest.raises(OSError, match="in use"):
        listener.bind_loopback(port)
    socket.create_server(("127.0.0.1", port)).close()


async def test_a_malformed_request_gets_400_and_the_proxy_keeps_serving(proxy, client):
    await start_scripted_app(proxy, OK)
    reader, writer = await proxy.connect()
    writer.write(b"\x00\xff nonsense" + END)
    assert b" 400 " in await reader.readline()
    assert (await client.get("/")).status == 200


MALFORMED_FRAMING = [
    (b"HEAD", OK, OK[:-2]),
    (b"GET", OK + b" and more", OK),
    (b"GET", b"HTTP/1.1 204 None" + END + b"null", b"HTTP/1.1 204 None" + END),
    (b"GET", OK.replace(b"OK", b"OK\r\ncontent-length: 2"), OK),
    (b"GET", b"HTTP/1.1 " + RESPONSES[6].replace(b"OK", b"OK\r\nContent-Length: 9"), b"HTTP/1.1 " + RESPONSES[6]),
]


@pytest.mark.parametrize(("method", "response", "forwarded"), MALFORMED_FRAMING)
async def test_malformed_framing_that_browsers_accept_breaks_neither_this_response_nor_the_next(
    proxy, method, response, forwarded
):
    await start_scripted_app(proxy, response, response, response)
    reader, writer = await proxy.connect()
    for _ in range(2):
        writer.write(GET.replace(b"GET", method))
        assert await reader.readexactly(len(forwarded)) == forwarded


async def test_an_app_that_responds_first_still_gets_the_whole_upload(proxy):
    received = asyncio.Queue()

    async def handle_request(reader, writer):
        await reader.readuntil(END)
        writer.write(OK)
        await reader.readexactly(4)
        received.put_nowait(await reader.read(4))

    await proxy.start_raw_app(handle_request)
    reader, writer = await proxy.connect()
    writer.write(b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 8" + END + b"half")
    assert await reader.readexactly(len(OK)) == OK
    writer.write(b"rest")
    assert await received.get() == b"rest"


async def test_a_refusal_is_read_though_the_upload_broke_on_it():
    with socket.create_server(("127.0.0.1", 0)) as server:
        loop = asyncio.get_running_loop()
        transport, app = await loop.create_connection(lambda: UpstreamConnection(loop), *server.getsockname())
        app.set_response_params()
        transport.write(b"unread")
        with server.accept()[0] as server_socket:
            server_socket.sendall(b"HTTP/1.1 413 Too Large\r\nContent-Length: 0" + END)
    while not transport.is_closing():
        transport.write(b"more")
    assert (await app.read())[0].code == 413


@pytest.mark.parametrize("length", [b"", b"\r\nContent-Length: 11"])
async def test_an_response_of_no_type_gets_the_script_if_a_browser_would_show_it_as_html(proxy, client, length):
    for body, injected in ((b"<h1>hi</h1>", True), (b'{"a": "<b>"', False)):
        await start_scripted_app(proxy, b"HTTP/1.0 200 OK" + length + END + body)
        received_body = await (await client.get("/", headers=NAVIGATION)).read()
        assert (received_body.endswith(body), b"console.js" in received_body, received_body == body) == (
            True,
            injected,
            not injected,
        )
