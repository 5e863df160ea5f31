"""Runs the proxy and a browser in the test's event loop, in front of an app that the test defines."""

import asyncio
import os
import re
import socket
from contextlib import asynccontextmanager
from itertools import islice

from aiohttp import web
from playwright.async_api import async_playwright, expect

from devkit.browser.executable import build_launch_options
from devkit.core import storage
from devkit.core.log import reader
from devkit.project import Project
from devkit.proxy.listener import ProxyListener
from devkit.proxy.server import ProxyServer
from devkit.services import ports

NAVIGATION = {"Sec-Fetch-Dest": "document", "Sec-Fetch-Mode": "navigate", "Accept": "text/html"}
# Spellings of the log's path. `{root}` is the checkout's.
PRIVATE_TARGETS = [
    "/.amp/in/server.log",
    "/.amp/in/server.log?import&raw",
    "/.amp/dev-ports.json",
    "/.amp",
    "/.AMP/in/server.log",
    "/%2eamp/in/server.log",
    "/.%61m%70/in/server.log",
    "/%252eamp/in/server.log",
    "/.a%09mp/in/server.log",
    "/.a%E2%80%8Cmp/in/server.log",
    "/src%2f..%2f.amp%2fin%2fserver.log",
    "/src/../.amp/./in/server.log",
    "/src\\..\\.amp\\in\\server.log",
    "/src#/../.amp/in/server.log",
    "//.amp//in/server.log",
    "/base/.amp/in/server.log",
    "/static.amp/in/server.log",
    "/@fs{root}/.amp/in/server.log",
    "/@fs{root}/.amp/in/server.log?raw??",
    "/@id/.amp/in/server.log?raw",
    "http://localhost/.amp/in/server.log",
]

expect.set_options(timeout=60_000)


async def wait_until_async(condition, seconds=20):
    async with asyncio.timeout(seconds):
        while not (value := condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    return value


async def send_request(connection, target, *headers):
    """Send `GET target` unnormalised on `connection`, a reader and a writer. Returns the status, head and raw body."""
    reader, writer = connection
    writer.write("\r\n".join([f"GET {target} HTTP/1.1", "Host: localhost", *headers, "\r\n"]).encode())
    async with asyncio.timeout(60):
        head = await reader.readuntil(b"\r\n\r\n")
        length = re.search(rb"content-length: (\d+)", head, re.I)
        body = await (reader.readexactly(int(length[1])) if length else reader.readuntil(b"0\r\n\r\n"))
    return int(head.split()[1]), head, body


@asynccontextmanager
async def launch_chromium(*args):
    async with async_playwright() as playwright:
        options = build_launch_options(os.environ)
        browser = await playwright.chromium.launch(**{**options, "args": [*options.get("args", ()), *args]})
        yield browser
        await browser.close()


class ProxyHarness:
    """Set `app` to an aiohttp handler, or call `start_raw_app`. Set `upstream_error` to make the app count as down."""

    def __init__(self, sandbox):
        self.checkout = sandbox.checkout(name=f"app-{len(os.listdir(sandbox.directory))}")
        free_ports = filter(ports.is_free, range(sandbox.port, sandbox.port + 100))
        self.port, self.app_port, self.unused_port = islice(free_ports, 3)
        self.url, self.upstream_url = f"http://localhost:{self.port}", f"http://localhost:{self.app_port}"
        self.upstream = ("http", "127.0.0.1", self.app_port)
        self.upstream_error = None
        self.requested_paths = []
        self._closers = []
        self.configure()
        storage.save_struct(
            self.project.state_directory / "lease.json", ports.Lease(self.port, 100, self.port, None, {})
        )

    def configure(self, top="", env=None):
        self.checkout.write("devkit.toml", f'{top}\n[services.web]\ncommand = "true"\n')
        with self.checkout.acting(env):
            self.project = Project.load()

    def serve_pages(self, pages):
        """`pages` maps a path to text, with the type its name implies, or to a function that gives a response."""

        async def handle_request(request):
            page = pages.get(request.path)
            if callable(page):
                return page(request)
            content_type = "text/javascript" if request.path.endswith("js") else "text/html"
            return web.Response(status=404) if page is None else web.Response(text=page, content_type=content_type)

        self.app = handle_request

    async def start_raw_app(self, handle, **options):
        """Use an asyncio stream server with the callback `handle` as the upstream."""

        async def handle_connection(reader, writer):
            try:
                await handle(reader, writer)
            except OSError, asyncio.IncompleteReadError:
                pass
            finally:
                writer.close()

        server = await asyncio.start_server(handle_connection, "127.0.0.1", 0, limit=1 << 22, **options)
        self._closers.append(server.close)
        self.upstream = ("https" if options.get("ssl") else "http", "127.0.0.1", server.sockets[0].getsockname()[1])

    async def connect(self, host="127.0.0.1"):
        reader, writer = await asyncio.open_connection(host, self.port, limit=1 << 22)
        self._closers.append(writer.close)
        return reader, writer

    def read_log_lines(self):
        return [line for line in reader.read_lines(self.project.log_path)[0] if line.tag == "browser"]

    def read_log_texts(self):
        return [line.text for line in self.read_log_lines()]

    async def wait_for_log(self, text):
        """Return the log's [browser] lines once one contains `text`."""
        await wait_until_async(lambda: any(text in line for line in self.read_log_texts()))
        return self.read_log_texts()

    def _resolve_upstream(self, project):
        if self.upstream_error:
            raise self.upstream_error
        return self.upstream

    async def _handle_dashboard_request(self, request):
        return web.Response(text=f"dashboard: {request.path}")

    async def _handle_app_request(self, request):
        self.requested_paths.append(request.raw_path)
        return await self.app(request)

    async def __aenter__(self):
        self._runner = web.ServerRunner(
            web.Server(self._handle_app_request, handler_cancellation=True), shutdown_timeout=0.1
        )
        await self._runner.setup()
        await web.SockSite(self._runner, socket.create_server(("127.0.0.1", self.app_port))).start()
        self._proxy = ProxyServer(lambda: self.project, self._resolve_upstream, self._handle_dashboard_request)
        self._listener = ProxyListener(self.port, self._proxy.handle_connection)
        return self

    async def __aexit__(self, *_):
        for close in self._closers:
            close()
        await self._listener.close()
        await self._proxy.close()
        await self._runner.cleanup()
