"""`devkit shot`: its options, its files and its errors."""

import shutil
import sys

import pytest
from PIL import Image

import devkit
from tests.corpus import GREEN
from tests.support.sandbox import REPO

SECRET = "a-secret-value-0123456789"
SERVE = f"{sys.executable} -m http.server $PORT -b 127.0.0.1"
HEAD = '<!doctype html><meta name="viewport" content="width=device-width"><body style="margin: 0">'
FILES = {
    "devkit.toml": f'[services.web]\ncommand = "{SERVE}"\n[services.book]\ncommand = "{SERVE}"\ncwd = "book"\n'
    '[services.api]\ncommand = "sleep 600"\nhealth = "process"\nports = ["closed"]\n',
    ".env.local": f"API_TOKEN={SECRET}\n",
    "index.html": HEAD
    + "<style>@media (prefers-color-scheme: dark) { html { background: #000 } }</style>Home<input autofocus>",
    "book/index.html": "<title>Stories</title>Stories",
    "cards.html": HEAD
    + '<p class="card">One</p><p class="card">Two</p><p id="gone" hidden>x</p><div style="height: 2000px"></div>'
    '<div id="total" style="width: 120px; height: 30px; background: #0a0"></div>'
    '<div style="height: 300px; overflow: auto">'
    '<div id="long" style="width: 90px; height: 900px; background: #0a0"></div></div>'
    '<div id="tall" style="width: 80px; height: 1500px; background: #0a0"></div>',
    "invisible.html": "<h1 style='color: white'>Orders</h1>",
    "noisy.html": "Fine<script>console.error('careful'); fetch('/missing')</script>",
    "leaks.html": f"Leak<script>alert('{SECRET}'); throw new Error('{SECRET}')</script>",
    "remembers.html": """Page<script>
        document.title = [document.cookie, localStorage.seen, sessionStorage.seen, name].join("") || "new";
        document.cookie = "seen=1"; localStorage.seen = sessionStorage.seen = name = 1</script>""",
    "passkey.html": """Page<script>navigator.credentials.create({publicKey: {challenge: new Uint8Array(16),
        rp: {name: "App"}, user: {id: new Uint8Array(8), name: "a", displayName: "a"},
        pubKeyCredParams: [{type: "public-key", alg: -7}],
        authenticatorSelection: {userVerification: "required"}}})
        .then((credential) => (document.title = credential.type))</script>""",
}


@pytest.fixture(scope="module")
def app(shared_sandbox):
    return shared_sandbox.checkout(FILES)


def take_shots(app, *paths, **options):
    with app.acting():
        return devkit.shot(*paths, **options).shots


def get_usage_error(app, *paths, **options):
    with pytest.raises(devkit.UsageError) as raised:
        take_shots(app, *paths, **options)
    return raised.value


def read_size_and_colors(app, path):
    with Image.open(app.root / path) as image:
        return image.size, {color for _, color in image.convert("RGB").getcolors(1 << 24)}


def test_the_default_is_one_screenshot_of_the_front_page_that_overwrites_nothing(app):
    unreachable_proxy = "http://127.0.0.1:9"
    path, verdict = app.run(
        "shot", env={"HTTP_PROXY": unreachable_proxy, "http_proxy": unreachable_proxy}
    ).stdout.splitlines()
    assert path == ".amp/in/artifacts/home.png"
    assert verdict == f"  ok: 200 http://localhost:{app.sandbox.port}/ 1280x720"
    second = app.json("shot")
    assert (second["ok"], second["sheet"], second["shots"][0]["path"]) == (True, None, ".amp/in/artifacts/home-2.png")
    assert (app.root / path).read_bytes() == (app.root / second["shots"][0]["path"]).read_bytes()
    assert ".amp" not in app.git("status", "--short")


def test_a_matrix_has_a_file_for_each_combination_and_a_sheet(app):
    result = app.json(
        "shot", "/", "nope", "--viewport", "mobile, 800x600", "--scheme", "light,dark", "--name", "m", status=1
    )
    shots = {shot["path"].removeprefix(".amp/in/artifacts/"): shot for shot in result["shots"]}
    assert len(shots) == 8
    with Image.open(app.root / shots["m-home-mobile-dark.png"]["path"]) as image:
        assert (image.size, image.getpixel((200, 500))[:3]) == ((390, 844), (0, 0, 0))
    assert read_size_and_colors(app, shots["m-home-800x600-light.png"]["path"])[0] == (800, 600)
    assert [shot["status"] for shot in shots.values()] == [200] * 4 + [404] * 4
    assert result["sheet"] == ".amp/in/artifacts/m-sheet.png"
    assert (220, 38, 38) in read_size_and_colors(app, result["sheet"])[1]


@pytest.mark.parametrize(("selector", "size"), [("#total", (120, 30)), ("#tall", (80, 1500)), ("#long", (90, 900))])
@pytest.mark.parametrize("viewport", ["desktop", "mobile"])
def test_a_selector_captures_just_that_element(app, selector, size, viewport):
    [shot] = take_shots(app, "cards.html", selector=selector, viewport=viewport)
    assert read_size_and_colors(app, shot.path) == (size, {GREEN})


@pytest.mark.parametrize(
    ("selector", "code", "expected"),
    [
        (".card", "ambiguous-target", 'p.card "Two"'),
        ("#totl", "no-target", "the nearest is '#total'"),
        ("#gone", "no-target", "only hidden"),
        ("p[", "bad-selector", "'p['"),
    ],
)
def test_a_wrong_selector_is_explained(app, selector, code, expected):
    error = get_usage_error(app, "cards.html", selector=selector)
    assert error.code == code and expected in error.message


def test_a_broken_page_outranks_a_selector_that_it_lacks(app):
    assert app.json("shot", "nope", "--selector", "#total", status=1)["shots"][0]["problems"][0]["kind"] == "http"


def test_strict_turns_warnings_into_problems(app):
    lenient = app.json("shot", "noisy.html")["shots"][0]
    strict = app.json("shot", "noisy.html", "--strict", status=1)["shots"][0]
    assert strict["problems"] == lenient["warnings"]
    assert [finding["kind"] for finding in strict["problems"]] == ["request", "console"]
    assert "[browser] " in app.log() and "careful" in app.log()


def test_shot_and_browser_open_agree_that_invisible_text_is_blank(app):
    expected = [{"kind": "blank", "message": "the page shows nothing"}]
    assert app.json("shot", "invisible.html", status=1)["shots"][0]["problems"] == expected
    assert app.json("browser", "open", "invisible.html", status=1)["problems"] == expected


def test_another_service_can_be_the_target(app):
    assert app.json("shot", "--service", "book")["shots"][0]["title"] == "Stories"
    assert "nearest is 'book'" in get_usage_error(app, service="bok").message
    assert get_usage_error(app, service="api").code == "no-page"


def test_a_refusal_on_a_port_of_this_checkout_is_a_problem(app):
    port = app.run("exec", "--", "printenv", "CLOSED_PORT").stdout.strip()
    app.write("calls.html", f"Page<script>fetch('http://localhost:{port}/').catch(() => {{}})</script>")
    calls, direct = app.json("shot", "calls.html", f"localhost:{port}", status=1)["shots"]
    assert [finding["kind"] for finding in calls["problems"] + direct["problems"]] == ["request", "http"]
    assert "REFUSED" in direct["problems"][0]["message"]


def test_nothing_carries_over_from_one_shot_to_the_next(app):
    with app.acting():
        assert [devkit.shot("remembers.html").shots[0].title for _ in range(3)] == ["new"] * 3
        for title in ("Before", "After"):
            app.write("title.js", f"document.title = '{title}'")
            app.write("edited.html", "Page<script src='title.js'></script>")
            assert devkit.shot("edited.html").shots[0].title == title


def test_callers_at_once_each_get_their_own_page(app):
    for number in range(4):
        app.write(f"{number}.html", f"<title>{number}</title>Page")
    callers = [app.spawn("--json", "shot", f"{number}.html") for number in range(4)]
    assert [f'"title":"{number}"' in caller.communicate()[0] for number, caller in enumerate(callers)] == [True] * 4


def test_a_page_can_make_a_passkey(app):
    assert take_shots(app, "passkey.html")[0].title == "public-key"


def test_secrets_are_masked(app):
    output = app.run("shot", f"leaks.html?key={SECRET}", f"/{SECRET}", status=1).stdout
    assert "Error: ***" in output and SECRET not in output


def test_a_name_replaces_its_file_and_follows_no_link(app):
    outside = app.write("outside.txt", "kept")
    take_shots(app, name="first")
    (app.root / ".amp/in/artifacts/link.png").symlink_to(outside)
    assert app.json("shot", "--name", "link.png")["shots"][0]["path"] == ".amp/in/artifacts/link.png"
    assert outside.read_text() == "kept"


def test_a_sign_in_is_never_handed_to_another_site(app):
    assert app.json("shot", "http://localhost:9/", "--as", "admin@example.test", status=2)["error"]["code"] == "bad-url"


def test_one_call_goes_from_a_stopped_server_to_the_cause_of_a_broken_signed_in_page(shared_sandbox, tmp_path):
    shutil.copytree(REPO / "examples/django", tmp_path / "shop", ignore=shutil.ignore_patterns(".*", "*.sqlite3"))
    shop = shared_sandbox.checkout(name="shop", copy=tmp_path / "shop")
    urls = next(shop.root.glob("*/urls.py"))
    broken = "\ndef report(request):\n    return {}[request.user.email]\n\nurlpatterns.append(path('report', report))\n"
    urls.write_text(urls.read_text() + broken)
    output = shop.run("shot", "/report", "--as", "admin@example.test", status=1).stdout
    assert "KeyError: 'admin@example.test'" in output and 'urls.py", line' in output and "site-packages" not in output
    assert len(output.encode()) < 1500

    assert shop.json("shot", "/orders", status=1)["shots"][0]["problems"][0]["kind"] == "login"
    admin, member = shop.json("shot", "/orders", "--as", "admin@example.test,member@example.test")["shots"]
    assert (admin["path"], member["user"]) == (".amp/in/artifacts/orders-admin.png", "member@example.test")
    assert (shop.root / admin["path"]).read_bytes() != (shop.root / member["path"]).read_bytes()
    sudo = "/__dev/sudo?returnTo=/payouts"
    assert shop.json("shot", sudo, "--as", "admin@example.test")["shots"][0]["url"].endswith("/payouts")
    assert sudo in shop.run("shot", "/payouts", "--as", "admin@example.test", status=1).stdout


def test_the_proxys_own_certificate_is_accepted(shared_sandbox):
    files = {"devkit.toml": f'https = true\n[services.web]\ncommand = "{SERVE}"\n', "index.html": "Secure"}
    shot = shared_sandbox.checkout(files, "secure").json("shot")["shots"][0]
    assert (shot["url"][:6], shot["status"], shot["warnings"]) == ("https:", 200, [])
