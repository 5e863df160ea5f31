"""Sign-in to a real OAuth-protected MCP server."""

import asyncio
import json
import socket
import stat
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from mcp.client.oauth import OAuthError
from mcp.shared.auth import OAuthClientInformationFull

from devkit.agents.definitions import mcp_config, oauth
from devkit.agents.definitions.manage import list_agents
from devkit.agents.definitions.token_store import TokenStore
from devkit.agents.ui.connect import connect_server, disconnect_server
from devkit.core.context import Caller
from devkit.core.errors import DevkitError
from devkit.project import Checkout
from tests.support.oauth_mcp_server import OAuthMcpServer, OpenMcpServer


@pytest.fixture(scope="module")
def shared_tracker():
    with OAuthMcpServer() as server:
        yield server


@pytest.fixture
def tracker(shared_tracker):
    shared_tracker.issued_tokens, shared_tracker.refresh_count = [], 0
    return shared_tracker


@pytest.fixture
def app(sandbox, tracker, monkeypatch):
    checkout = sandbox.checkout()
    write_mcp_config(checkout, tracker={"url": tracker.url})
    monkeypatch.chdir(checkout.root)
    return checkout


def write_mcp_config(app, **entries):
    app.write(".mcp.json", json.dumps({"mcpServers": entries}))


def submit_consent(link, answer="allow"):
    """Answer the consent page at `link` as a user would, and return the callback URL."""
    with httpx2.Client(trust_env=False) as browser:
        return browser.post(browser.get(link).headers["Location"], data={"answer": answer}).headers["Location"]


def open_url(address):
    return httpx2.get(address, trust_env=False, timeout=60)


def sign_in(user_action=lambda link: open_url(submit_consent(link)), server_id="tracker", **options):
    """Run `connect`, calling `user_action` with its link. Returns the result or error, and that call's value."""
    with ThreadPoolExecutor() as pool:
        visits, caller = [], Caller.get_current()
        with Caller(
            caller.cwd, caller.env, lambda output: visits.append(pool.submit(user_action, output.split("\n")[1]))
        ).activate():
            try:
                outcome = asyncio.run(connect_server(server_id, **{"timeout": 60, **options}))
            except DevkitError as error:
                outcome = error
        return outcome, visits[0].result() if visits else None


def list_connection_states():
    return {server.id: server.connected for server in list_agents().mcp_servers}


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server_socket:
        return server_socket.getsockname()[1]


def test_the_command_signs_in_from_a_pasted_address_and_keeps_the_tokens_private(app, tracker, sandbox):
    assert list_connection_states() == {"tracker": False}
    with app.spawn("agents", "connect", "tracker", "--json", stdin=subprocess.PIPE) as process:
        output = [process.stderr.readline() for _ in range(3)]
        out, err = process.communicate(
            f"http://127.0.0.1/?state=wrong&code=1\n{submit_consent(output[1].strip())}\n", 60
        )
    assert (process.returncode, json.loads(out)["action"]) == (0, "connected")
    assert err == "that address is not of this sign-in; paste all of the address bar\n"
    assert list_connection_states() == {"tracker": True}
    holders = [
        p for p in sandbox.home.rglob("*") if p.is_file() and tracker.issued_tokens[1].encode() in p.read_bytes()
    ]
    assert [(stat.S_IMODE(p.stat().st_mode), stat.S_IMODE(p.parent.stat().st_mode)) for p in holders] == [
        (0o600, 0o700)
    ]
    assert not any(token in "".join([*output, out, err, app.log()]) for token in tracker.issued_tokens)
    assert app.git("status", "--porcelain") == "?? .mcp.json\n"


def test_connecting_twice_signs_in_once_and_forgetting_revokes(app, tracker):
    result, page = sign_in()
    assert (result.action, page.status_code) == ("connected", 200)
    assert "tracker is connected" in page.text
    assert sign_in()[0].action == "reused"
    assert sign_in(again=True)[0].action == "connected"
    assert asyncio.run(disconnect_server("tracker")).reason == "its tokens were revoked and deleted"
    assert tracker.issued_tokens[-1] not in tracker.refresh_tokens
    assert (list_connection_states(), oauth.list_secrets(Checkout.discover())) == ({"tracker": False}, [])


def test_a_refused_token_is_renewed_once_by_many_callers_and_the_old_one_stays_masked(app, tracker):
    sign_in()
    tracker.access_tokens.clear()
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda _: list_connection_states(), range(6))) == [{"tracker": True}] * 6
    assert tracker.refresh_count == 1
    assert set(oauth.list_secrets(Checkout.discover())) >= set(tracker.issued_tokens)


def test_an_expired_token_is_renewed_before_it_is_sent(app, tracker, monkeypatch):
    sign_in()
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 2 * tracker.lifetime)
    assert (list_connection_states(), tracker.refresh_count) == ({"tracker": True}, 1)


def test_a_revoked_sign_in_is_not_connected_and_connect_repairs_it(app, tracker):
    sign_in()
    tracker.access_tokens.clear()
    tracker.refresh_tokens.clear()
    assert list_connection_states() == {"tracker": False}
    assert sign_in()[0].action == "connected"
    assert list_connection_states() == {"tracker": True}


def test_a_sign_in_belongs_to_the_url_and_not_to_the_id(app, tracker):
    sign_in()
    with OAuthMcpServer() as other:
        other.access_tokens = tracker.access_tokens  # it would accept the token, if it were sent
        write_mcp_config(app, tracker={"url": other.url}, renamed={"url": tracker.url})
        assert list_connection_states() == {"tracker": False, "renamed": True}


def test_a_declined_forged_or_abandoned_sign_in_stores_nothing(app, tracker):
    def decline_consent(link):
        callback_url = submit_consent(link, "deny")
        return open_url(callback_url.partition("?")[0] + "?code=1&state=forged").status_code, open_url(
            callback_url
        ).text

    error, (forged, page) = sign_in(decline_consent)
    assert (error.code, forged) == ("connect-denied", 404)
    assert "was declined" in page
    assert sign_in(lambda link: None, timeout=0.01)[0].code == "connect-timeout"
    assert (list_connection_states(), tracker.issued_tokens) == ({"tracker": False}, [])


def test_list_and_connect_tell_the_truth_of_every_kind_of_server(app, tracker, monkeypatch):
    sign_in()
    monkeypatch.setenv("TRACKER_TOKEN", tracker.issued_tokens[0])
    monkeypatch.setenv("HTTP_PROXY", closed_url := f"http://127.0.0.1:{find_free_port()}")
    with OpenMcpServer() as open_server:
        entries = {
            "open": ({"url": open_server.url}, None),
            "sse": ({"url": open_server.origin + "/old/sse", "type": "sse"}, None),
            "slash": ({"url": open_server.url + "/"}, None),
            "header": ({"url": tracker.url, "headers": {"Authorization": "Bearer ${TRACKER_TOKEN}"}}, None),
            "program": ({"command": "sh"}, None),
            "stale": ({"url": tracker.url, "headers": {"authorization": "Bearer old"}}, "refuses the credentials"),
            "unset": ({"url": tracker.url, "headers": {"X-Key": "${NOT_SET}"}}, "needs NOT_SET"),
            "down": ({"url": closed_url}, "cannot be reached"),
            "elsewhere": ({"url": open_server.origin}, "HTTP 404"),
            "schemeless": ({"url": "mcp"}, "not valid"),
            "missing": ({"command": "no-such-program"}, "was not found"),
        }
        write_mcp_config(app, **{server_id: entry for server_id, (entry, _) in entries.items()})
        assert list_connection_states() == {
            server_id: not expected_error for server_id, (_, expected_error) in entries.items()
        }
        for server_id, (_, expected_error) in entries.items():
            outcome, _ = sign_in(server_id=server_id)
            assert expected_error in outcome.message if expected_error else outcome.action == "reused"
    assert "the closest is 'header'" in sign_in(server_id="heder")[0].message


def test_a_silent_server_times_out(app, monkeypatch):
    monkeypatch.setattr(oauth, "RESPONSE_TIMEOUT_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        write_mcp_config(app, tracker={"url": f"http://127.0.0.1:{silent.getsockname()[1]}"})
        assert "no answer" in sign_in()[0].message


def test_a_server_that_registers_no_clients_takes_one_that_the_user_registered(app, monkeypatch):
    with OAuthMcpServer(allows_registration=False) as strict:
        write_mcp_config(app, tracker={"url": strict.url})
        error, _ = sign_in()
        assert (error.code, "--client-id" in error.fix) == ("client-needed", True)
        strict.clients["ours"] = OAuthClientInformationFull(
            client_id="ours",
            client_secret="the-client-secret",
            token_endpoint_auth_method="client_secret_post",
            redirect_uris=[f"http://127.0.0.1:{(port := find_free_port())}/callback"],
        )
        monkeypatch.setenv("MCP_CLIENT_SECRET", "the-client-secret")
        assert sign_in(client_id="ours", port=port)[0].action == "connected"
        monkeypatch.delenv("MCP_CLIENT_SECRET")
        strict.access_tokens.clear()
        assert (list_connection_states(), strict.refresh_count) == ({"tracker": True}, 1)
        assert sign_in(again=True)[0].action == "connected"
        assert "the-client-secret" in oauth.list_secrets(Checkout.discover())


def test_a_call_that_needs_more_permissions_has_the_next_connect_ask_for_them(app, tracker):
    sign_in()
    checkout = Checkout.discover()
    challenge = {"WWW-Authenticate": 'Bearer error="insufficient_scope", scope="issues:write"'}

    async def call_tool():
        refusing = httpx2.MockTransport(lambda _: httpx2.Response(403, headers=challenge))
        async with httpx2.AsyncClient(transport=refusing) as http:
            await http.post(
                tracker.url, auth=oauth.create_auth(checkout, mcp_config.load_mcp_servers(checkout)["tracker"])
            )

    with pytest.raises(OAuthError, match=r"more permissions.*devkit agents connect tracker"):
        asyncio.run(call_tool())
    assert list_connection_states() == {"tracker": False}
    assert sign_in()[0].action == "connected"
    assert tracker.access_tokens[tracker.issued_tokens[-2]].scopes == ["issues:write"]


def test_a_damaged_token_file_means_signed_out(app):
    sign_in()
    for path in TokenStore(Checkout.discover()).directory.iterdir():
        path.write_text("{")
    assert list_connection_states() == {"tracker": False}
    assert sign_in()[0].action == "connected"


def test_a_repositorys_variables_go_to_no_remote_server_until_it_is_connected(app, tracker, monkeypatch):
    """The host comes from a variable, so that this loopback server counts as one that could be anywhere."""
    probed_headers, probe_server = [], oauth._probe_server
    monkeypatch.setattr(
        oauth, "_probe_server", lambda server, auth: probed_headers.append(server.headers) or probe_server(server, auth)
    )
    monkeypatch.setenv("WHERE", tracker.url)
    monkeypatch.setenv("PRIVATE", "a private value")
    write_mcp_config(app, tracker={"url": "${WHERE}", "headers": {"Authorization": "Bearer ${PRIVATE}"}})
    assert [server.connected for server in list_agents().mcp_servers] == [False]
    assert probed_headers == []
    with pytest.raises(DevkitError, match="refuses the credentials"):
        asyncio.run(connect_server("tracker"))
    list_agents()
    assert len(probed_headers) == 2
    write_mcp_config(app, tracker={"url": "${WHERE}", "headers": {"Authorization": "${PRIVATE}"}})
    list_agents()
    assert len(probed_headers) == 2
