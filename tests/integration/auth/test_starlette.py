import contextlib
import sqlite3

import pytest

from tests.support.cookie_client import ADMIN, LOGIN_APPS, MEMBER, CookieClient
from tests.support.sandbox import wait_until
from tests.support.verified_session import VerifiedSession

SINGLE_SIGN_ON = """
import os, uvicorn
from starlette.applications import Starlette
from starlette.middleware.sessions import SessionMiddleware
from starlette.responses import JSONResponse
from starlette.routing import Route

async def callback(request):
    token = await request.app.state.oauth.authorize_access_token(request)
    request.session["user"] = dict(token["userinfo"])

def home(request):
    return JSONResponse(dict(request.session))

app = SessionMiddleware(Starlette(routes=[Route("/", home)]), secret_key="fixed")
if __name__ == "__main__":
    open("ran", "a").write("x")
    uvicorn.run(app, port=int(os.environ["PORT"]))
"""
CONFIG = f'[services.web]\ncommand = "python sso.py"\n[dev]\nusers = ["{ADMIN}"]\n'


@pytest.fixture(scope="module")
def sso(shared_sandbox):
    return shared_sandbox.checkout({"sso.py": SINGLE_SIGN_ON, "devkit.toml": CONFIG}, name="sso")


def test_fastapi_gets_the_session_that_its_own_views_would_make(shared_sandbox):
    client = CookieClient.connect(shared_sandbox.checkout(copy=LOGIN_APPS / "fastapi_sql"))
    client.sign_in(ADMIN)
    assert client.get_json("/")["session"] == {"uid": "7", "role": "owner"}
    client.get("/__dev/sudo", 302)
    me = client.get_json("/")
    assert me["session"].keys() == {"uid", "role", "sudo_until"}
    assert me["now"] < me["session"]["sudo_until"] < me["now"] + 300
    assert client.get_json(f"/__dev/log-me-in/{MEMBER}", 404)["users"] == [ADMIN]
    client.get("/__dev/log-me-out", 302)
    client.get("/", 401)


def test_an_app_with_no_users_of_its_own_has_those_in_the_config(sso):
    sso.write("devkit.toml", CONFIG)
    client = CookieClient.connect(sso)
    client.sign_in(ADMIN)
    assert client.get_json("/")["user"]["email"] == ADMIN
    assert client.get_json(f"/__dev/log-me-in/{MEMBER}", 404)["users"] == [ADMIN]
    assert "sudo_session" in client.get_json("/__dev/sudo", 400)["error"]["fix"]
    assert (sso.root / "ran").read_text() == "x"


def test_options_say_what_cannot_be_found(sso):
    options = f'accounts."{MEMBER}" = {{ id = 4 }}\nsession = {{ who = {{ id = "{{id}}", tag = "u-{{id}}" }} }}\n'
    sso.write("devkit.toml", f"{CONFIG}[dev.login_options]\n{options}sudo_session = {{ admin = true }}")
    client = CookieClient.connect(sso)
    wait_until(lambda: client.get(f"/__dev/log-me-in/{MEMBER}").status == 302)
    client.get("/__dev/sudo", 302)
    assert client.get_json("/") == {"who": {"id": 4, "tag": "u-4"}, "admin": True}

    sso.write("devkit.toml", f'{CONFIG}[dev.login_options]\nsesion = "x"')
    assert "the nearest is 'session'" in sso.run("preflight", status=1).stdout


CONNECTS_LATE = """
import contextlib, sqlalchemy
from fastapi import FastAPI, Request
from starlette.middleware.sessions import SessionMiddleware

@contextlib.asynccontextmanager
async def lifespan(app):
    with sqlalchemy.create_engine("sqlite:///var/shop").begin() as database:
        database.exec_driver_sql("create table users as select 7 as id, 'admin@example.test' as email")
    yield

app = FastAPI(lifespan=lifespan)
app.add_middleware(SessionMiddleware, secret_key="fixed")

@app.get("/")
def me(request: Request):
    return {"id": request.session.get("user_id")}
"""


def test_users_are_found_in_a_database_that_the_app_opens_only_as_it_starts(sandbox):
    files = {"Procfile": "web: uvicorn shop:app --port $PORT", "shop.py": CONNECTS_LATE, "var/.keep": ""}
    app = sandbox.checkout({**files, ".env": "PROD_DATABASE_URL=sqlite:///var/live"})
    with contextlib.closing(sqlite3.connect(app.root / "var/live")) as live:
        live.execute("create table users as select 9 as id, 'admin@example.test' as email")
    client = CookieClient.connect(app)
    client.sign_in(ADMIN)
    assert client.get_json("/") == {"id": 7}
    with VerifiedSession(app, ADMIN) as session:
        assert session.is_valid()
        with contextlib.closing(sqlite3.connect(app.root / "var/shop")) as database, database:
            database.execute("update users set id = 8")
        assert not session.is_valid()
