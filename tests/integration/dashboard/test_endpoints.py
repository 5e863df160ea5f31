import json
from urllib.parse import quote

import pytest

from tests.support.cookie_client import ADMIN, CookieClient
from tests.support.dashboard_app import start_dashboard_app


@pytest.fixture(scope="module")
def app(shared_sandbox):
    return start_dashboard_app(shared_sandbox)


def test_return_to_keeps_its_query_and_a_bad_one_signs_nobody_in(app):
    client = CookieClient(app.url)
    assert client.get_json(f"/__dev/log-me-in/{ADMIN}?returnTo=//other.test", 400)["error"]["code"] == "bad-return-to"
    assert not client.cookies
    response = client.get(f"/__dev/log-me-in/{ADMIN}?returnTo={quote(app.url + '/ü?a=1&b=%2F#c')}", 302)
    assert response.headers["Location"] == "/%C3%BC?a=1&b=%2F#c"


@pytest.mark.parametrize("email", ["a+b@example.test", "$(touch ran)`touch ran`'; touch ran #", "--help", "a/b%40ü"])
def test_an_email_reaches_the_command_as_data(app, email):
    response = CookieClient(app.url).sign_in(quote(email, safe="+"))
    assert json.loads(response.text)["local_storage"] == {"who": email}
    assert not (app.root / "ran").exists()


@pytest.mark.parametrize("email", ["a%00b", "a%0A[web]%20ok", "x" * 400, "%FF" * 200])
def test_what_cannot_be_a_user_is_refused(app, email):
    assert CookieClient(app.url).get_json(f"/__dev/log-me-in/{email}", 400)["error"]["code"] == "bad-user"


def test_signing_out_removes_what_was_given_even_if_the_command_prints_nothing(app):
    client = CookieClient(app.url, {"of_another_app": "1"})
    client.sign_in(ADMIN)
    assert client.get_json("/__dev/log-me-out", 302)["local_storage"] == {"who": None}
    assert client.cookies == {"of_another_app": "1"}


def test_a_prefetch_signs_nobody_in(app):
    client = CookieClient(app.url)
    client.get(f"/__dev/log-me-in/{ADMIN}", 405, **{"Sec-Purpose": "prefetch;prerender"})
    assert not client.cookies


def test_every_listed_endpoint_answers_and_a_wrong_one_names_the_nearest(app):
    client = CookieClient(app.url)
    statuses = {path: client.get(path.replace("=PLACE", "=")).status for path in client.get_json("/__dev")["endpoints"]}
    assert set(statuses.values()) == {200, 302, 503}, statuses
    assert "/__dev/log-me-out" in client.get_json("/__dev/log-me-off", 404)["error"]["message"]


def test_artifacts_come_from_their_directory_alone(app):
    app.write(".amp/in/artifacts/a b#.txt", "mine")
    (app.root / ".amp/in/artifacts/link.png").symlink_to(app.root / "login.py")
    (app.root / ".amp/in/artifacts/directory").symlink_to(app.root)
    client = CookieClient(app.url)
    (listed,) = client.get_json("/__dev/artifacts")["artifacts"]
    response = client.get(listed["url"], 200)
    assert response.text == "mine" and "script-src 'none'" in response.headers["Content-Security-Policy"]
    outside = quote(str(app.root / "login.py"), safe="")
    for name in ("link.png", "directory/login.py", "..%2Fserver.log", "%2e%2e/server.log", outside, "%00", "x" * 999):
        client.get(f"/__dev/artifacts/{name}", 404)
    client.get("/__dev/page/..%2Froutes.py", 404)
