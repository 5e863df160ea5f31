"""Serves the corpus pages, and the slow, endless and failing endpoints that they call."""

import asyncio
import sys
import traceback
from pathlib import Path

from aiohttp import web

from tests.corpus import PAGES, PAGES_DIRECTORY

routes = web.RouteTableDef()
PRELUDE = (PAGES_DIRECTORY / "prelude.js").read_text()
requested_keys = set()
SQUARE = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="200" height="50"><rect width="200" height="50" fill="#0a0"/></svg>'
)


async def apply_delay(request):
    await asyncio.sleep(float(request.query.get("ms", 0)) / 1000)


@routes.route("*", "/data")
async def send_data(request):
    await apply_delay(request)
    query = request.query
    return web.Response(
        text=query.get("body", "{}"),
        status=int(query.get("status", 200)),
        content_type=query.get("type", "application/json"),
        headers={"Cache-Control": query.get("cache", "no-store"), "Content-Security-Policy": query.get("policy", "")},
    )


@routes.get("/green.svg")
async def send_green_image(request):
    await apply_delay(request)
    return web.Response(text=SQUARE, content_type="image/svg+xml")


@routes.get("/livereload/1/2")
@routes.route("*", "/never")
async def never_respond(request):
    await asyncio.Future()


@routes.get("/once/{key}")
async def fail_first_request(request):
    """The first request for `key` gets Vite's refusal, or no response with `?hang`. Later ones get an empty script."""
    if request.match_info["key"] in requested_keys:
        return web.Response(content_type="text/javascript")
    requested_keys.add(request.match_info["key"])
    if "hang" in request.query:
        print("hanging", request.match_info["key"], flush=True)
        await asyncio.Future()
    return web.Response(status=504, reason="Outdated Optimize Dep")


@routes.get("/log/{text}")
async def log_text(request):
    """Responds when `text` has reached devkit's log."""
    print(text := request.match_info["text"], flush=True)
    while text not in Path(".amp/in/server.log").read_text():  # noqa: ASYNC110
        await asyncio.sleep(0.02)
    return web.Response(text="Logged")


@routes.get("/go")
async def send_redirect(request):
    raise web.HTTPFound(request.query["to"])


@routes.route("*", "/fail/{name}")
async def raise_error(request):
    try:
        return {}[request.match_info["name"]]
    except KeyError:
        print(f"Internal Server Error: {request.path}\n{traceback.format_exc()}", end="", flush=True)
        return web.Response(text="Server Error", status=500)


@routes.get("/events")
async def stream_events(request):
    response = web.StreamResponse(headers={"Content-Type": request.query.get("type", "text/event-stream")})
    await response.prepare(request)
    for number in range(int(request.query.get("count", 100_000))):
        await apply_delay(request)
        await response.write(f"data: {number}\n\n".encode())
    return response


@routes.get("/socket")
async def serve_socket(request):
    connection = web.WebSocketResponse()
    await connection.prepare(request)
    for _ in range(int(request.query.get("count", 1))):
        await apply_delay(request)
        await connection.send_str("message")
    async for message in connection:
        await apply_delay(request)
        await connection.send_str(message.data)
    return connection


@routes.get("/")
@routes.get("/{name}")
async def serve_page(request):
    if not (page := PAGES.get(request.match_info.get("name", "one-word"))):
        raise web.HTTPNotFound
    if page.html.startswith("REDIRECT "):
        raise web.HTTPFound(page.html.split()[1])
    prelude = f"<script>{PRELUDE}</script>" if "green" in page.labels else ""
    body = "" if page.html.startswith("<link") else "<body>"
    first, *later = f'<!doctype html><head><meta charset="utf-8">{prelude}{body}{page.html}'.split("<!-- pause -->")
    response = web.StreamResponse(headers={"Content-Type": "text/html; charset=utf-8"})
    await response.prepare(request)
    await response.write(first.encode())
    for part in later:
        await asyncio.sleep(1)
        await response.write(part.encode())
    return response


if __name__ == "__main__":
    app = web.Application()
    app.add_routes(routes)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), handler_cancellation=True, shutdown_timeout=0.1)
