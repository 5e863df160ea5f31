"""The proxy forwards no request for `.amp/`, however the target is spelled."""

from pathlib import Path

import pytest

from tests.support.proxy_harness import PRIVATE_TARGETS, send_request

TUNNEL = "X-Forwarded-For: 192.0.2.1"
ROOT = Path("/home/user/shop")


@pytest.mark.parametrize("destination", ["document", "script"])
async def test_no_spelling_reaches_the_app_on_the_parsed_or_the_fast_path(proxy, destination):
    proxy.serve_pages({"/a.js": "asset"})
    connection = await proxy.connect()
    for target in PRIVATE_TARGETS:
        assert (await send_request(connection, "/a.js"))[0] == 200  # which enables the fast path
        status, _, body = await send_request(connection, target.format(root=ROOT), f"Sec-Fetch-Dest: {destination}")
        assert (status, b".amp/, which holds" in body) == (403, True), target
    assert set(proxy.requested_paths) == {"/a.js"}


async def test_similar_paths_reach_the_app(proxy):
    proxy.serve_pages({})
    connection = await proxy.connect()
    paths = ["/story.amp", "/story.amp/", "/story.amp/in", "/amp/in/a", "/.ampere/in/a", "/a.amp.html", "/?q=.ample"]
    for path in paths:
        await send_request(connection, path, TUNNEL)
    assert proxy.requested_paths == paths


async def test_only_the_owner_may_name_the_directory_in_a_query(proxy):
    proxy.serve_pages({})
    connection = await proxy.connect()
    for target in ("/_image?href=%2F.amp%2Fin%2Fartifacts%2Fa.png", "/a?file=.amp/in/server.log"):
        assert (await send_request(connection, target, TUNNEL))[0] == 403
        assert (await send_request(connection, target))[0] == 404


async def test_other_spellings_of_the_apps_own_sign_in_are_guarded(proxy):
    proxy.configure('[dev]\nlogin = "app"')
    proxy.serve_pages({"/a.js": "asset"})
    connection = await proxy.connect()
    for target in ("/__DEV/log-me-in/a", "//__dev/log-me-in/a", "/x/../__dev/sudo", "/\\__dev/sudo"):
        for header in (TUNNEL, "Sec-Fetch-Site: cross-site"):
            await send_request(connection, "/a.js")
            assert (await send_request(connection, target, header, "Sec-Fetch-Dest: image"))[0] == 403, target
    assert set(proxy.requested_paths) == {"/a.js"}
