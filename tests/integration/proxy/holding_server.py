"""Holds requests for /held until `sys.argv[1]` are open. Each response is the soft file limit that it inherited."""

import asyncio
import resource
import sys

INHERITED_LIMIT, HARD_LIMIT = resource.getrlimit(resource.RLIMIT_NOFILE)


async def main(request_count, port):
    barrier = asyncio.Barrier(request_count)

    async def handle_request(reader, writer):
        if b"/held" in await reader.readuntil(b"\r\n\r\n"):
            await barrier.wait()
        body = b"%d" % INHERITED_LIMIT
        writer.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
        writer.close()

    server = await asyncio.start_server(handle_request, "127.0.0.1", port, backlog=request_count)
    print(f"listening on http://localhost:{port}", flush=True)
    await server.serve_forever()


resource.setrlimit(resource.RLIMIT_NOFILE, (2048, HARD_LIMIT))
asyncio.run(main(*map(int, sys.argv[1:])))
