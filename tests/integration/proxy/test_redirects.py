"""A redirect to the app's own port stays on the proxy."""

import asyncio

from tests.support.proxy_harness import send_request


async def test_an_assets_redirect_is_rewritten_on_the_fast_path_though_it_arrives_in_pieces(proxy):
    async def serve_redirects(reader, writer):
        while await reader.readuntil(b"\r\n\r\n"):
            for byte in b"HTTP/1.1 307 Moved\r\nLocation: %b\r\nContent-Length: %d\r\n\r\n%b" % (url, len(url), url):
                writer.write(bytes([byte]))
                await asyncio.sleep(0)

    await proxy.start_raw_app(serve_redirects)
    url = b"http://127.0.0.1:%d/b.png" % proxy.upstream[2]
    connection = await proxy.connect()
    for _ in range(3):
        _, head, body = await send_request(connection, "/a.png", "Sec-Fetch-Dest: image")
        assert (b"Location: http://localhost/b.png\r\n" in head, body) == (True, url)
