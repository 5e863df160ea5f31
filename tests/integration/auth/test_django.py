import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.cookie_client import ADMIN, LOGIN_APPS, MEMBER, CookieClient
from tests.support.sandbox import BIN, REPO, wait_until
from tests.support.verified_session import VerifiedSession

HOOKS = """
from pathlib import Path
from portal.models import Person
anyone = lambda name: Person.objects.get(is_active=True)
grant = lambda request: Path("granted").write_text(request.user.address)
"""


@pytest.fixture(scope="module")
def shop(shared_sandbox):
    return shared_sandbox.checkout(copy=REPO / "examples/django", name="shop")


@pytest.fixture(scope="module")
def portal(shared_sandbox):
    return shared_sandbox.checkout(copy=LOGIN_APPS / "django_custom", name="portal")


def test_signs_in_steps_up_and_ends_the_session(shop):
    client = CookieClient.connect(shop)
    assert client.get_json("/__dev/sudo", 401)["error"]["code"] == "not-signed-in"
    assert client.get(f"/__dev/log-me-in/{ADMIN}?returnTo=/orders", 302).headers["Location"] == "/orders"
    assert "Hand grinder" in client.get("/orders", 200).text
    assert client.get("/payouts", 302).headers["Location"] == "/confirm"
    client.get("/__dev/sudo", 302)
    client.get("/payouts", 200)

    copy = CookieClient(client.url, client.cookies)
    client.get("/__dev/log-me-out", 302)
    assert "sessionid" not in client.cookies
    copy.get("/orders", 302)
    assert not any(value in shop.log() for value in copy.cookies.values())


def test_an_unknown_user_gets_the_known_ones_and_the_way_to_seed(shop):
    response = CookieClient.connect(shop).get_json("/__dev/log-me-in/membr@example.test", 404)
    assert response["users"] == [ADMIN, MEMBER]
    assert response["error"]["code"] == "unknown-user"
    assert f"sign in as {MEMBER}" in response["error"]["fix"]
    assert "`devkit exec -- python manage.py seed`" in response["error"]["fix"]


def test_the_example_is_ready_for_both_users(shop):
    shop.run("ensure")
    report = shop.json("preflight", "--as", MEMBER)
    details = {check["name"]: check["detail"] for check in report["checks"]}
    assert details["user"] == f"{MEMBER} can sign in (django)"
    assert details["orders"] == f"{MEMBER} has 2 orders"


def test_custom_user_model_session_settings_and_second_factors_need_no_config(portal):
    client = CookieClient.connect(portal)
    cookies = client.sign_in("owner@EXAMPLE.test").headers.get_all("Set-Cookie")
    (session,) = (cookie for cookie in cookies if cookie.startswith("portal="))
    assert session.endswith("; Path=/; SameSite=Lax; Max-Age=900; HttpOnly")
    assert client.get_json("/") == {"user": "Owner@example.test", "otp": False, "recent": False}
    client.get("/__dev/sudo", 302)
    assert client.get_json("/") == {"user": "Owner@example.test", "otp": True, "recent": True}


def test_sudo_with_an_allauth_whose_authentication_records_take_no_user(shared_sandbox):
    app = shared_sandbox.checkout(copy=LOGIN_APPS / "django_custom", name="old-allauth")
    target = app.root / "server/site-packages"
    install = [BIN / "uv", "pip", "install", "--python", sys.executable, "--no-deps", "--target", target]
    subprocess.run([*install, "django-allauth==65.9.0"], check=True, capture_output=True, timeout=100)
    views = (app.root / "server/portal/urls.py").read_text()
    app.write("server/portal/urls.py", views.replace("did_recently_reauthenticate", "did_recently_authenticate"))
    app.write("devkit.toml", (app.root / "devkit.toml").read_text() + f'env.PYTHONPATH = "{target}"')
    client = CookieClient.connect(app)
    client.sign_in("owner@example.test")
    assert not client.get_json("/")["recent"]
    client.get("/__dev/sudo", 302)
    assert client.get_json("/")["recent"]
    app.run("stop")


def test_an_inactive_user_is_refused(portal):
    assert (
        "not active"
        in CookieClient.connect(portal).get_json("/__dev/log-me-in/former@example.test", 500)["error"]["message"]
    )


def test_with_no_seed_an_unknown_user_gets_the_command_for_this_user_model(portal):
    client = CookieClient.connect(portal)
    fix = client.get_json("/__dev/log-me-in/new@example.test", 404)["error"]["fix"]
    assert fix.endswith(" server/manage.py createsuperuser --noinput --address=new@example.test`")


def test_options_name_the_apps_own_functions(portal):
    client = CookieClient.connect(portal)
    config = (portal.root / "devkit.toml").read_text()
    portal.write("devkit.toml", config + '[dev.login_options]\nfind_user = "hooks:anyone"\nsudo = "hooks.grant"')
    portal.write("server/hooks.py", HOOKS)
    try:
        wait_until(lambda: client.get("/__dev/log-me-in/the-owner").status == 302)
        client.get("/__dev/sudo", 302)
        assert (portal.root / "server/granted").read_text() == "Owner@example.test"
    finally:
        portal.write("devkit.toml", config)


def test_sessions_in_the_servers_own_memory_are_refused_with_the_way_out(shop):
    client, config = CookieClient.connect(shop), (shop.root / "devkit.toml").read_text()
    shop.write("cached.py", 'from shop.settings import *\nSESSION_ENGINE = "django.contrib.sessions.backends.cache"')
    shop.write("devkit.toml", config + '\n[dev.login_options]\napp = "cached"')
    try:
        refusal = wait_until(lambda: (response := client.get(f"/__dev/log-me-in/{ADMIN}")).status == 400 and response)
        assert "cached_db" in refusal.text
    finally:
        shop.write("devkit.toml", config)


def test_the_verifier_follows_the_session_the_user_and_the_settings(shop):
    CookieClient.connect(shop)
    database_path = shop.root / "db.sqlite3"
    with VerifiedSession(shop, MEMBER) as session:
        snapshot = database_path.read_bytes()
        for statement in (
            "delete from django_session",
            "update django_session set expire_date = '2000-01-01'",
            "update auth_user set is_active = 0",
            "update auth_user set password = 'changed'",
            "update auth_user set email = 'other@example.test'",
            "drop table django_session",
        ):
            assert session.is_valid()
            with closing(sqlite3.connect(database_path)) as database, database:
                database.execute(statement)
            assert not session.is_valid(), statement
            database_path.unlink()
            database_path.write_bytes(snapshot)
        (shop.root / "shop/views.py").touch()
        assert session.is_valid()
        (shop.root / "shop/settings.py").touch()
        assert not session.verifier.is_current()
