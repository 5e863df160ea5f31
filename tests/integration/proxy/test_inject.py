import gzip
import re
import zlib
from compression import zstd

import brotli
import pytest
from aiohttp import web

from tests.support.proxy_harness import NAVIGATION

PAGE = "<!doctype html><html><head><title>é</title></head><body>hi</body></html>".encode()
INJECTED = re.compile(rb'(?<=<head>)<script src="/__dev/console\.js[^>]*></script>')


def serve_document(proxy, body=PAGE, status=200, **headers):
    headers = {"Content-Type": "text/html", **{name.replace("_", "-"): value for name, value in headers.items()}}
    proxy.serve_pages({"/": lambda _: web.Response(body=body, status=status, headers=headers)})


@pytest.mark.parametrize(
    ("coding", "compress"),
    [
        ("identity", bytes),
        ("GZIP", gzip.compress),
        ("deflate", zlib.compress),
        ("deflate", lambda data: zlib.compress(data, wbits=-15)),
        ("br", lambda data: brotli.compress(data, quality=1)),
        ("zstd", zstd.compress),
        ("gzip, br", lambda data: brotli.compress(gzip.compress(data))),
    ],
)
async def test_a_document_gets_the_script_whatever_its_compression(proxy, client, coding, compress):
    page = PAGE + b" " * 3_000_000
    serve_document(proxy, compress(page), status=500, Content_Encoding=coding)
    assert INJECTED.subn(b"", await (await client.get("/", headers=NAVIGATION)).read()) == (page, 1)


@pytest.mark.parametrize(
    ("request_headers", "response"),
    [
        ({**NAVIGATION, "Sec-Fetch-Dest": "empty", "Sec-Fetch-Mode": "cors"}, {}),
        ({}, {}),
        ({"Accept": "text/html", "HX-Request": "true"}, {}),
        ({"Accept": "text/html"}, {"body": b"<li>a fragment</li>"}),
        ({**NAVIGATION, "X-Forwarded-For": "192.0.2.1"}, {}),
        (NAVIGATION, {"Content_Disposition": "Attachment; filename=a.html"}),
        (NAVIGATION, {"Content_Type": "text/plain"}),
        (NAVIGATION, {"Content_Encoding": "unheard-of"}),
        (NAVIGATION, {"Content_Security_Policy": "sandbox"}),
    ],
)
async def test_fragments_downloads_and_the_like_are_left_alone(proxy, client, request_headers, response):
    serve_document(proxy, **response)
    assert await (await client.get("/", headers=request_headers)).read() == response.get("body", PAGE)


async def test_a_browser_that_sends_no_fetch_metadata_gets_the_script(proxy, client):
    serve_document(proxy)
    assert INJECTED.search(await (await client.get("/", headers={"Accept": "text/html,*/*"})).read())


async def test_a_304_keeps_the_policy_relaxed(proxy, client):
    serve_document(proxy, None, 304, Content_Security_Policy="script-src 'none'")
    response = await client.get("/", headers=NAVIGATION)
    assert response.headers["Content-Security-Policy"] == f"script-src {proxy.url}/__dev/console.js"
