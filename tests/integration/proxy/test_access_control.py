import pytest

from devkit.console.script import LOG_PATH
from tests.support.proxy_harness import NAVIGATION

SIGN_IN = "/__dev/log-me-in/admin@example.test"
REPORT = [{"level": "log", "text": "written"}]


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Host": "127.0.0.1:1"},
        {"Host": "[::1]:1"},
        {"Host": "Shop-1.LOCALHOST.:1"},
        {"Host": "dev.example.test:1"},
        {"Host": "a.team.test"},
        {"Sec-Fetch-Site": "none"},
        {"Host": "localhost:1", "Sec-Fetch-Site": "same-origin", "Origin": "http://localhost:1"},
        {"Sec-Fetch-Site": "same-origin", "Origin": "null"},
        {"Host": "dev.example.test", "Referer": "http://dev.example.test/page"},
    ],
)
async def test_this_machines_own_requests_pass(proxy, client, headers):
    proxy.configure('[dev]\nhosts = [" https://Dev.Example.test:2000/", "*.team.test"]')
    assert await (await client.get(SIGN_IN, headers=headers)).text() == f"dashboard: {SIGN_IN}"
    assert (await client.post(LOG_PATH, json=REPORT, headers=headers)).status == 204
    assert await proxy.wait_for_log("written") == ["log: written"]


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Host": "example.test"}, "door-host"),
        ({"Host": "localhost.example.test"}, "door-host"),
        ({"Host": "127.0.0.1.example.test"}, "door-host"),
        ({"Host": "notlocalhost"}, "door-host"),
        ({"Host": "notteam.test"}, "door-host"),
        ({"Host": "0.0.0.0"}, "door-host"),
        ({"X-Forwarded-For": "127.0.0.1"}, "door-forwarded"),
        ({"forwarded": "for=192.0.2.1", "Host": "a.team.test"}, "door-forwarded"),
        ({"CF-Connecting-IP": "192.0.2.1"}, "door-forwarded"),
        ({"X-Real-IP": "192.0.2.1"}, "door-forwarded"),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, "door-cross-site"),
        ({"Sec-Fetch-Site": "same-site"}, "door-cross-site"),
        ({"Origin": "http://localhost:1"}, "door-cross-site"),
        ({"Origin": "null"}, "door-cross-site"),
        ({"Referer": "http://[/"}, "door-cross-site"),
    ],
)
async def test_the_rest_can_neither_sign_in_nor_write_but_reach_the_app(proxy, client, headers, code):
    proxy.configure('[dev]\nlogin = "app"\nhosts = ["*.team.test"]')
    proxy.serve_pages({"/": "app"})
    for path in (SIGN_IN, "/__dev/sudo", "/__dev/preflight"):
        assert (await client.get(path, headers=headers)).status == 403
    rejected = await client.post(LOG_PATH, json=REPORT, headers=headers)
    assert (rejected.status, (await rejected.json())["error"]["code"]) == (403, code)
    assert (await (await client.get("/", headers=headers)).text()).endswith("app")
    assert (proxy.requested_paths, proxy.read_log_texts()) == (["/"], [])


async def test_a_link_from_elsewhere_may_open_the_page_and_no_more(client):
    cross_site_headers = {**NAVIGATION, "Sec-Fetch-Site": "cross-site"}
    assert (await client.get("/__dev", headers=cross_site_headers)).status == 200
    assert (await client.get(SIGN_IN, headers=cross_site_headers)).status == 403
    assert (await client.get("/__dev", headers={**cross_site_headers, "Sec-Fetch-Dest": "iframe"})).status == 403


async def test_an_app_with_its_own_sign_in_gets_those_endpoints_alone(proxy, client):
    proxy.configure('[dev]\nlogin = "app"')
    proxy.serve_pages({})
    forwarded = [f"{SIGN_IN}?returnTo=/a", "/__dev/log-me-out", "/__dev/sudo"]
    for path in [*forwarded, "/__dev", "/__dev/preflight"]:
        await client.get(path)
    assert proxy.requested_paths == forwarded


@pytest.mark.parametrize(
    ("body", "status"),
    [(b"", 400), (b"{}", 400), (b'[{"level": "] [web"}]', 400), (b'[{"text": "\xff"}]', 400), (b" " * 5_000_000, 413)],
    ids=range(5),
)
async def test_a_bad_report_is_refused(proxy, client, body, status):
    async def generate_chunks():
        yield body

    assert (await client.post(LOG_PATH, data=generate_chunks())).status == status
    assert proxy.read_log_texts() == []


async def test_reports_from_many_pages_are_limited_together(proxy, client):
    await client.post(LOG_PATH, json=REPORT * 5000)
    *logged, note = await proxy.wait_for_log("dropped")
    assert note == f"warn: dropped {5000 - len(logged)} messages: the page logs too fast"


async def test_a_stack_makes_the_proxy_ask_only_this_checkouts_ports(proxy, client):
    received = []

    async def handle_other_port(reader, writer):
        received.append(await reader.readline())

    await proxy.start_raw_app(handle_other_port)
    location = f"http://127.0.0.1:{proxy.upstream[2]}/a.js"
    await client.post(LOG_PATH, json=[{"text": "boom", "stack": f"    at {location}:1:1"}])
    assert await proxy.wait_for_log("boom") == [f"error: boom ({location}:1)"]
    assert received == []


async def test_the_apps_own_sign_in_is_refused_while_its_database_is_remote(proxy, client):
    proxy.checkout.write(".env", "DATABASE_URL=postgres://app@db.example.test/app\n")
    proxy.configure('[dev]\nlogin = "app"')
    proxy.serve_pages({})
    for path in (SIGN_IN, "/__dev/sudo", "/__DEV/sudo"):
        response = await client.get(path)
        assert (response.status, (await response.json())["error"]["code"]) == (403, "remote-database")
    assert proxy.requested_paths == []
