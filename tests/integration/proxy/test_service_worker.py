"""An app's service worker does not answer `/__dev`."""

from aiohttp import web

from tests.support.proxy_harness import send_request


async def test_only_a_local_browsers_worker_script_is_changed_and_never_from_its_cache(proxy):
    def serve_script(request):
        status = 304 if "If-None-Match" in request.headers else 200
        return web.Response(status=status, text="work()", content_type="text/javascript")

    proxy.serve_pages({"/sw.js": serve_script})
    connection = await proxy.connect()
    assert (await send_request(connection, "/sw.js"))[2] == b"work()"
    assert (await send_request(connection, "/sw.js", "Service-Worker: script", "Via: tunnel"))[2] == b"work()"
    status, _, body = await send_request(connection, "/sw.js", "Service-Worker: script", 'If-None-Match: "1"')
    assert (status, b"addRoutes" in body) == (200, True)
