"""What reaches the log from a real Chromium: through the proxy's script, and through devkit's own capture."""

import asyncio
import json
import re
from base64 import b64encode

import pytest
from aiohttp import web

from devkit.console.capture import ConsoleCapture
from devkit.console.entry import RequestFailure
from devkit.core.log import reader

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def run_script(proxy, page, script, other_pages=None):
    """The log's lines for a page that runs `script` as /app.js."""
    proxy.serve_pages(
        {"/": '<!doctype html><body><script src="/app.js"></script>', "/app.js": script, **(other_pages or {})}
    )
    await page.goto("/")
    return await flush_log(proxy, page)


async def flush_log(proxy, page):
    await page.evaluate("new Promise((done) => setTimeout(() => done(console.error('the end'))))")
    return [line for line in await proxy.wait_for_log("the end") if "the end" not in line]


def strip_locations(lines):
    return [re.sub(r" \(/[\w.]*:\d+\)$", "", line) for line in lines]


CALLS = {
    "console.warn('%s=%d', 'x', 4)": "warn: x=4",
    "console.log('%cstyled%c text', 'color: red', '', 5)": "log: styled text 5",
    "console.info('%i %f %o 100%% %s', 4.7, '1.5', [1])": "info: 4 1.5 [1] 100% %s",
    "console.debug(null, undefined, -0, 7n, Symbol('s'), NaN)": "debug: null undefined -0 7n Symbol(s) NaN",
    "console.log({a: {b: {c: [1, 'two']}}, 'x y': true})": "log: {a: {b: {c: [1, 'two']}}, 'x y': true}",
    "console.log(new Map([['k', new Set([1])]]))": "log: Map(1) {'k' => Set(1) {1}}",
    "{ const a = {}; a.me = a; console.log(a) }": "log: {me: [Circular]}",
    "{ const a = [1]; console.log([a, a]); a.push(2) }": "log: [[1], [1]]",
    "console.log({a: {a: {a: {a: {a: {a: 1}}}}}})": "log: {a: {a: {a: {a: {a: {…}}}}}}",
    "console.log(new (class Cart { n = 1 })(), function pay() {})": "log: Cart {n: 1} ƒ pay()",
    "console.log({get no() { throw 1 }}, Object.create(null))": "log: {no: (...)} {}",
    "{ const p = Proxy.revocable({}, {}); p.revoke(); console.log(p.proxy) }": "log: [unreadable]",
    "console.log(new Date(0), /a/g, new Uint8Array(2))": "log: 1970-01-01T00:00:00.000Z /a/g Uint8Array(2) [0, 0]",
    "console.log(document.querySelector('script'))": 'log: <script src="/app.js">',
    "console.log(new Response('', {status: 201}))": "log: Response {type: 'default', url: '', status: 201}",
    "console.log('grüß 😀', '\\ud83d')": "log: grüß 😀 \ufffd",
    "console.assert(true, 'no'); console.assert(false, 'n=%d', 1)": "error: Assertion failed: n=1",
    "console.countReset('c'); console.count('c')": "log: c: 1",
    "console.group('outer')": "log: outer",
    "console.table([{a: 1}]); console.groupEnd()": "log:   [{a: 1}]",
}


async def test_calls_read_as_in_a_console_once_each_with_their_location(proxy, page):
    lines = await run_script(proxy, page, "\n".join(f"{call};" for call in CALLS))
    assert lines == [f"{text} (/app.js:{number})" for number, text in enumerate(CALLS.values(), 1)]


async def test_an_error_shows_its_cause_and_both_stacks(proxy, page):
    script = "const cause = new RangeError('inner');\nfunction pay() { throw new Error('outer', {cause}) }\npay()"
    assert await run_script(proxy, page, script) == [
        "error: Uncaught Error: outer",
        "    at pay (/app.js:2:24)",
        "    at /app.js:3:1",
        "  Caused by: RangeError: inner",
        "    at /app.js:1:15",
    ]


async def test_rejections_and_thrown_values_that_are_no_errors(proxy, page):
    other_pages = {"/": "<script>Promise.reject({code: 7})</script>\n<script>throw 'up'</script>\n<script>a b</script>"}
    lines = await run_script(proxy, page, "", other_pages)
    assert sorted(strip_locations(lines)) == [
        "error: Uncaught (in promise) {code: 7}",
        "error: Uncaught SyntaxError: Unexpected identifier 'b'",
        "error: Uncaught up",
    ]
    assert "error: Uncaught up (/:2)" in lines


async def test_an_error_that_the_page_handles_is_not_logged(proxy, page):
    assert (
        await run_script(proxy, page, "addEventListener('error', (event) => event.preventDefault()); throw Error('x')")
        == []
    )


async def test_huge_values_are_bounded(proxy, page):
    script = """
        const wide = (depth) => depth ? Array(1000).fill(wide(depth - 1)) : 'x';
        console.log(wide(5)); console.log('y'.repeat(5e6)); console.log(new Uint8Array(5e7))"""
    lines = await run_script(proxy, page, script)
    assert len(lines) == 3
    assert all("more" in line and len(line) < 8100 for line in lines)


async def test_errors_in_the_first_script_a_worker_and_frames_are_logged_once(proxy, page):
    other_pages = {
        "/": "<script>throw Error('first')</script><script>new Worker('/worker.js')</script>"
        "<iframe src=/frame></iframe>"
        "<iframe srcdoc='<script>throw Error(`written`)</script>'></iframe>",
        "/worker.js": "throw Error('worker')",
        "/frame": "<script>throw Error('frame')</script>",
    }
    proxy.serve_pages(other_pages)
    await page.goto("/")
    await proxy.wait_for_log("Error: worker")
    await proxy.wait_for_log("Error: frame")
    log = "\n".join(await flush_log(proxy, page))
    assert [log.count(f"Uncaught Error: {name}") for name in ("first", "worker", "frame", "written")] == [1] * 4
    assert "/worker.js:1" in log
    assert "about:" not in log.replace("about:srcdoc", "")


async def test_a_log_just_before_leaving_arrives_whole(proxy, page):
    proxy.serve_pages({"/": "<script>console.log('bye', {a: {b: 1}}); location = '/next'</script>", "/next": "<p>next"})
    await page.goto("/", wait_until="commit")
    await page.wait_for_url("/next")
    await proxy.wait_for_log("bye")
    assert strip_locations(await flush_log(proxy, page)) == ["log: bye {a: {b: 1}}"]


async def test_a_message_cannot_pass_for_another_source(proxy, page):
    await run_script(proxy, page, r"console.log('a\n2030-01-01T00:00:00.000Z [web] ok\r\x1b[31mred\u2028more')")
    assert all(re.match(r"\S+ \[browser\] ", line) for line in proxy.checkout.log().splitlines())
    assert strip_locations(proxy.read_log_texts()[:4]) == [
        "log: a",
        "  2030-01-01T00:00:00.000Z [web] ok",
        "  red",
        "  more",
    ]


async def test_only_errors_are_read_as_errors(proxy, page):
    script = """
        console.log('failed: Error', new TypeError('looked at'));
        console.error('plain\\nsecond');
        console.warn('an exception may follow');
        console.info('fine')"""
    await run_script(proxy, page, script)
    assert strip_locations(line.text for line in reader.filter_errors(proxy.read_log_lines())) == [
        "error: plain",
        "  second",
        "error: the end",
    ]


async def test_secrets_are_masked_even_when_cut_short(proxy, page):
    secret = "s3cr3t-0123456789abcdef"
    proxy.configure(env={"API_TOKEN": secret})
    script = f"console.log('{secret}', {{long: 'x'.repeat(490) + '{secret}'}}); fetch('/gone?key={secret}')"
    await run_script(proxy, page, script)
    await proxy.wait_for_log("/gone?key=*** 404")
    assert "s3cr" not in proxy.checkout.log()


async def test_failed_requests_are_logged_once_and_cancelled_ones_not(proxy, page):
    rejected = f"http://localhost:{proxy.unused_port}/api"
    script = f"""
        fetch('/broken', {{method: 'post'}}); fetch('/app.js'); fetch('{rejected}').catch(() => {{}});
        const stop = new AbortController(); fetch('/app.js', stop).catch(() => {{}}); stop.abort();
        const xhr = new XMLHttpRequest(); xhr.open('PUT', '/xhr'); xhr.send();
        document.body.append(Object.assign(new Image(), {{src: '/gone.png'}}));"""
    await run_script(proxy, page, script, {"/broken": lambda _: web.Response(status=500)})
    for part in ("/broken", "/xhr", "/gone.png", rejected):
        await proxy.wait_for_log(part)
    await page.evaluate("new Promise((done) => setTimeout(() => done(console.log('after the last check')), 150))")
    lines = sorted(line for line in await proxy.wait_for_log("after the last check") if "http" in line)
    assert [line.replace("net::ERR_CONNECTION_REFUSED", "Failed to fetch") for line in lines] == [
        f"error: GET {proxy.url}/gone.png 404 (Not Found)",
        f"error: GET {rejected} Failed to fetch",
        f"error: POST {proxy.url}/broken 500 (Internal Server Error)",
        f"error: PUT {proxy.url}/xhr 404 (Not Found)",
    ]


async def test_a_loop_is_limited_says_what_it_dropped_and_hides_no_error(proxy, page):
    await run_script(proxy, page, "for (let i = 0; i < 5000; i++) console.log('again', i); console.error('the point')")
    lines = await proxy.wait_for_log("dropped")
    logged = sum("again" in line for line in lines)
    assert 1000 <= logged < 2000
    assert logged + sum(map(int, re.findall(r"dropped (\d+) messages", "\n".join(lines)))) == 5000
    assert "error: the point" in strip_locations(lines)


async def test_a_call_from_a_bundle_names_its_source_past_any_wrapper(proxy, page):
    proxy.checkout.write("src/cart.ts", "")
    # Line 1 is a library's wrapper. Line 2 is line 7 of the app's file.
    sources = ["node_modules/wrap/index.js", "src/cart.ts"]
    source_map = json.dumps({"version": 3, "sources": sources, "names": [], "mappings": "AAAA;ACMA"})
    script = (
        "const log = console.log; console.log = (...all) => log(...all);\nconsole.log('mapped'); throw Error('too')\n"
        f"//# sourceMappingURL=data:application/json;base64,{b64encode(source_map.encode()).decode()}"
    )
    assert await run_script(proxy, page, script) == [
        "log: mapped (src/cart.ts:7)",
        "error: Uncaught Error: too",
        "    at src/cart.ts:7:1",
    ]
    assert proxy.requested_paths.count("/") == 1


@pytest.mark.parametrize(
    "policy",
    ["default-src 'none'; script-src 'nonce-abc' 'strict-dynamic'", "default-src 'none'; script-src 'unsafe-inline'"],
)
async def test_forwarding_works_under_a_policy_that_still_holds(proxy, page, policy):
    html = (
        """<!doctype html><meta http-equiv="Content-Security-Policy" content="connect-src 'none'">"""
        "<script nonce=abc>fetch('/api').catch(() => console.log('still blocked'))</script>"
        "<script src=/app.js></script>"
    )
    headers = {"Content-Security-Policy": policy}
    proxy.serve_pages({"/": lambda _: web.Response(text=html, content_type="text/html", headers=headers)})
    await page.goto("/")
    await proxy.wait_for_log("still blocked")
    assert proxy.requested_paths == ["/"]


async def test_the_page_finds_its_document_as_the_server_wrote_it(proxy, page):
    proxy.serve_pages({"/": "<!doctype html><html><head><title>t</title></head><body></body></html>"})
    await page.goto("/")
    assert await page.evaluate("[document.compatMode, document.head.innerHTML]") == ["CSS1Compat", "<title>t</title>"]


async def test_with_the_proxy_gone_a_rejection_starts_no_loop(proxy, browser):
    proxy.serve_pages({"/": "<p>page"})
    async with await browser.new_context() as context:
        page, posts = await context.new_page(), []
        await page.goto(proxy.url)
        page.on("request", lambda request: posts.append(request.url))
        await context.set_offline(True)
        async with page.expect_event("requestfailed"):
            await page.evaluate("void Promise.reject(Error('alone'))")
        await page.evaluate("async () => { for (let i = 0; i < 30; i++) await new Promise(requestAnimationFrame) }")
    assert posts == [f"{proxy.url}/__dev/console"]


async def test_own_browser_needs_no_proxy_and_hands_over_typed_entries(proxy, browser):
    proxy.serve_pages(
        {
            "/": "<script>console.warn('w'); new Worker('/worker.js'); fetch('/gone'); null.x</script>",
            "/worker.js": "console.info('%s!', 'worker', {a: {b: {c: 1}}}); Promise.reject(Error('lost'))",
        }
    )
    async with await browser.new_context() as context:
        capture = await ConsoleCapture.attach(context, lambda: proxy.project)
        page, other = await context.new_page(), await context.new_page()
        await page.goto(proxy.upstream_url)
        for text in ("worker!", "lost", "/gone"):
            await proxy.wait_for_log(text)
        assert await capture.drain(other) == []
        entries = {entry.text.split("\n")[0]: entry for entry in await capture.drain(page)}
        assert await capture.drain() == []
    assert {text: (entry.kind, entry.level) for text, entry in entries.items()} == {
        "w": ("console", "warn"),
        "worker! {a: {b: {c: 1}}}": ("console", "info"),
        "Uncaught Error: lost": ("exception", "error"),
        "Uncaught TypeError: Cannot read properties of null (reading 'x')": ("exception", "error"),
        f"GET {proxy.upstream_url}/gone 404 (Not Found)": ("request", "error"),
    }
    assert RequestFailure("GET", f"{proxy.upstream_url}/gone", 404, "", "fetch") in [
        entry.request for entry in entries.values()
    ]


@pytest.mark.parametrize(
    ("source_map", "location"),
    [
        ('{"version": 3, "sources": ["src/a.ts"], "mappings": "AAMA"}', "src/a.ts:7"),
        ("{broken", "/app.js:1"),
        (None, "/app.js:1"),
    ],
)
async def test_a_map_in_a_file_is_used_and_a_bad_one_loses_no_line(proxy, page, source_map, location):
    proxy.checkout.write("src/a.ts", "")
    script = "console.log('said')\n//# sourceMappingURL=app.js.map\n"
    assert await run_script(proxy, page, script, {"/app.js.map": source_map}) == [f"log: said ({location})"]


async def test_own_browser_logs_a_page_that_then_hangs(proxy, browser):
    proxy.serve_pages({"/": "<script>console.error('last words', {a: [1]}); while (true);</script>"})
    async with await browser.new_context() as context:
        capture = await ConsoleCapture.attach(context, lambda: proxy.project)
        page = await context.new_page()
        await page.goto(proxy.upstream_url, wait_until="commit")
        await proxy.wait_for_log("last words")
        assert [entry.text for entry in await asyncio.wait_for(capture.drain(page), 10)] == ["last words {a: [1]}"]


async def test_a_page_that_a_script_fetched_first_is_logged_when_visited(proxy, page):
    def serve_cached_page(request):
        if "If-None-Match" in request.headers:
            return web.Response(status=304)
        headers = {"ETag": '"1"', "Cache-Control": "no-cache"}
        return web.Response(text="<script>console.log('here')</script>", content_type="text/html", headers=headers)

    await run_script(proxy, page, "", {"/next": serve_cached_page})
    assert "console.js" not in await page.evaluate("fetch('/next').then((response) => response.text())")
    await page.goto("/next")
    await proxy.wait_for_log("log: here")


async def test_a_socket_a_stream_and_a_worker_that_fail_are_logged_once(proxy, page):
    script = """
        class Mine extends WebSocket {}
        const made = [new Mine(`ws://${location.host}/socket`), new EventSource('/stream'), new Worker('/missing.js')];
        console.log(made[0] instanceof Mine, made[2].constructor === Worker, WebSocket.OPEN)"""
    proxy.serve_pages({"/": f"<script>{script}</script>"})
    await page.goto("/")
    names = ("/socket", "/stream", "/missing.js", "true true 1")
    for name in names:
        await proxy.wait_for_log(name)
    log = "\n".join(await flush_log(proxy, page))
    assert [log.count(name) for name in names] == [1] * 4


async def test_a_line_arrives_from_a_page_that_never_finishes_loading(proxy, page):
    async def handle_request(request):
        response = web.StreamResponse(headers={"Content-Type": "text/html"})
        await response.prepare(request)
        await response.write(b"<!doctype html><meta charset=utf-8><script>console.log('so far')</script>")
        await asyncio.Future()

    proxy.app = handle_request
    await page.goto("/", wait_until="commit")
    await proxy.wait_for_log("so far")
