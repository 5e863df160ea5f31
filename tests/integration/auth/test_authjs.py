import json
import shutil
import ssl
import subprocess
import urllib.request

import pytest

from tests.support import starters
from tests.support.cookie_client import ADMIN, LOGIN_APPS, MEMBER, CookieClient
from tests.support.database_mock import REMOTE_HOST, DatabaseMock
from tests.support.sandbox import wait_until
from tests.support.verified_session import VerifiedSession

SESSION = "/api/auth/session"
DATABASE_SESSION_ROUTE = """
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import NextAuth from "next-auth";
import GitHub from "next-auth/providers/github";

const user = { id: "9", email: "admin@example.test" };
const file = (token) => `session-${token}`;
const adapter = {
  getUserByEmail: (email) => (email === user.email ? user : null),
  createSession: (session) => writeFileSync(file(session.sessionToken), session.expires.toISOString()),
  deleteSession: (token) => rmSync(file(token)),
  getSessionAndUser: (token) =>
    existsSync(file(token)) ? { user, session: { expires: new Date(readFileSync(file(token), "utf8")) } } : null,
};
const handler = NextAuth({ adapter, providers: [GitHub({})] });
export { handler as GET, handler as POST };
"""
FIND_USER_OVER_HTTP = """
import { createRequire } from "node:module";
const require = createRequire(import.meta.url);
export default () => new Promise((resolve, reject) => REQUEST.on("response", resolve).on("error", reject));
"""
# The two traits of a generated Prisma client that matter: enums that throw at a look, and tables with `fields`.
PRISMA_STUB = """
const Level = new Proxy({}, { get(_, key) { throw new TypeError(`Invalid enum value: ${String(key)}`) } });
const findMany = async ({ where }) => (where ? [] : [{ username: "first" }]);
const client = { user: { findMany, fields: { username: {} } } };
export const findPerson = () => null;
"""


def create_next_app(sandbox, version):
    app = starters.checkout(sandbox, "next")
    shutil.copytree(LOGIN_APPS / "authjs", app.root, dirs_exist_ok=True)
    install = ["npm", "install", "--prefer-offline", "--no-audit", "--no-fund", f"next-auth@{version}"]
    subprocess.run(install, cwd=app.root, check=True, capture_output=True, timeout=200)
    return app


@pytest.mark.timeout(600)
def test_the_token_is_what_the_apps_own_config_would_make(sandbox):
    app = create_next_app(sandbox, "5.0.0-beta.32")
    client = CookieClient.connect(app)
    client.sign_in(ADMIN)
    session = client.get_json(SESSION)
    assert (session["user"]["email"], session["id"], session["role"], session["verified"]) == (
        ADMIN,
        "u1",
        "owner",
        False,
    )
    client.get("/__dev/sudo", 302)
    assert client.get_json(SESSION)["verified"]
    assert client.get_json("/__dev/log-me-in/nobody@example.test", 404)["users"] == [ADMIN, MEMBER]
    client.sign_in("stored@example.test")
    assert client.get_json(SESSION)["id"] == "u3"
    client.get("/__dev/log-me-out", 302)
    assert client.get_json(SESSION) is None
    with VerifiedSession(app, ADMIN) as session:
        assert session.is_valid()
        session.query.cookie = session.query.cookie[:-10]
        assert not session.is_valid()
        (app.root / "lib/people.ts").touch()
        assert not session.verifier.is_current()

    config = (app.root / "devkit.toml").read_text()
    check_remote_database_is_refused(app, config)

    def run_preflight(option, user, status):
        app.write("devkit.toml", config + option)
        return app.run("preflight", "--as", user, status=status).stdout

    assert "does not accept a default Auth.js session" in run_preflight('app = "elsewhere.ts"', ADMIN, 1)
    assert "exports no function getUsr" in run_preflight('find_user = "lib/people.ts:getUsr"', ADMIN, 1)
    run_preflight('accounts."Given@example.test" = { id = 5 }', "given@example.test", 0)
    people = (app.root / "lib/people.ts").read_text()
    app.write("lib/people.ts", PRISMA_STUB)
    assert "known users: first" in run_preflight("", ADMIN, 1)
    app.write("lib/people.ts", people)
    check_default_cookie_name_over_https(app, config)


def check_remote_database_is_refused(app, config):
    app.write("devkit.toml", config + 'find_user = "lib/remote.mjs"')
    with DatabaseMock() as mock:
        request = f'require("http").get({{ host: "{REMOTE_HOST}", port: {mock.port} }})'
        app.write("lib/remote.mjs", FIND_USER_OVER_HTTP.replace("REQUEST", request))
        assert f"needs a connection to {REMOTE_HOST}" in app.run("preflight", "--as", ADMIN, status=1).stdout
        assert not mock.was_connected()


def check_default_cookie_name_over_https(app, config):
    source = (app.root / "auth.ts").read_text()
    app.write("auth.ts", source.replace('cookies: { sessionToken: { name: "own-session" } },', ""))
    app.write("devkit.toml", "https = true\n" + config)
    url = app.json("ensure")["url"]
    tls = urllib.request.HTTPSHandler(context=ssl._create_unverified_context())
    cookies = urllib.request.HTTPCookieProcessor()
    client = urllib.request.build_opener(urllib.request.ProxyHandler({}), tls, cookies)

    def get_session():
        with client.open(f"{url}/__dev/log-me-in/{ADMIN}?returnTo={SESSION}", timeout=120) as response:
            return json.load(response)

    assert wait_until(get_session, 60)["user"]["email"] == ADMIN  # null until Next.js has recompiled auth.ts
    assert "__Secure-authjs.session-token" in {cookie.name for cookie in cookies.cookiejar}


@pytest.mark.timeout(600)
def test_version_4_with_sessions_in_a_database(sandbox):
    app = create_next_app(sandbox, "4.24.15")
    (app.root / "auth.ts").unlink()
    app.write("app/api/auth/[...nextauth]/route.ts", DATABASE_SESSION_ROUTE)
    client = CookieClient.connect(app)
    client.sign_in(ADMIN)
    assert client.get_json(SESSION)["user"] == {"email": ADMIN}
    copy = CookieClient(client.url, client.cookies)
    client.get("/__dev/log-me-out", 302)
    assert copy.get_json(SESSION) == {}
    with VerifiedSession(app, ADMIN) as session:
        assert session.is_valid()
        for file in app.root.glob("session-*"):
            file.unlink()
        assert not session.is_valid()
