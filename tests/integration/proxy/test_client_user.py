"""Only the checkout's owner reaches `/__dev`, judged by who holds the client's socket."""

import asyncio
import os
import pwd
import socket
import subprocess

import pytest

from devkit.core import operating_system
from devkit.core.errors import ProjectError
from devkit.proxy import access_control
from tests.support.proxy_harness import wait_until_async

DEV_PATHS = ["/__dev", "/__dev/log-me-in/ann@example.test", "/__dev/log", "/__dev/up", "/__dev/console.js"]
ORIGINS = ["http://127.0.0.1", "http://[::1]", "http://[::ffff:127.0.0.1]", "https://127.0.0.1"]


async def run_curl(*arguments, **options):
    """All URLs in `arguments` share one connection. Each response is followed by ` status=CODE`."""
    command = ["curl", "-qsgk", "--noproxy", "*", "-m", "60", "-w", " status=%{http_code}\n", *arguments]
    result = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True, cwd="/", **options)
    assert result.returncode == 0, result
    return result.stdout


@pytest.fixture
def other_user(monkeypatch):
    """Options that run a process as a user who is not the owner.

    Only root can switch users. For anyone else the owner changes instead, and the socket lookup stays real.
    """
    if os.getuid() == 0:
        return {"user": pwd.getpwnam("nobody").pw_uid}
    monkeypatch.setattr(access_control, "get_allowed_uids", lambda checkout_root: {0, os.getuid() + 1})
    return {}


@pytest.mark.parametrize("origin", ORIGINS)
async def test_the_owners_curl_needs_no_token(proxy, origin):
    output = await run_curl(*(f"{origin}:{proxy.port}{path}" for path in DEV_PATHS[:3]))
    assert output.splitlines() == [f"dashboard: {path} status=200" for path in DEV_PATHS[:3]]


@pytest.mark.parametrize("origin", ORIGINS)
async def test_another_user_reaches_the_app_and_nothing_under_dev(proxy, other_user, origin):
    proxy.serve_pages({"/": "app"})
    output = await run_curl(*(f"{origin}:{proxy.port}{path}" for path in ["/", *DEV_PATHS]), **other_user)
    app_response, *refusals = output.splitlines()
    assert (app_response, len(refusals)) == ("app status=200", len(DEV_PATHS))
    for refusal in refusals:
        assert refusal.endswith("status=403") and "door-other-user" in refusal
        assert f"uid {other_user.get('user', os.getuid())}" in refusal


async def test_another_user_cannot_write_the_log_or_use_the_apps_own_sign_in(proxy, other_user):
    proxy.configure('[dev]\nlogin = "app"')
    urls = [f"{proxy.url}/__dev/console", f"{proxy.url}/__dev/log-me-in/ann", f"{proxy.url}/__Dev/log-me-in/ann"]
    assert (await run_curl("-d", '[{"text": "forged"}]', *urls, **other_user)).count("status=403") == 3
    assert (proxy.requested_paths, proxy.read_log_texts()) == ([], [])


async def test_another_user_is_not_shown_the_log_while_the_app_is_down(proxy, other_user):
    proxy.upstream_error = ProjectError("service-down", "web exited\na line of the log", "devkit ensure")
    output = await run_curl(proxy.url, **other_user)
    assert "status=502" in output and "a line of the log" not in output


async def test_a_socket_that_closed_before_the_lookup_does_not_pass(proxy, monkeypatch):
    proxy.configure('[dev]\nlogin = "app"')
    find_client_uid, results = operating_system.find_client_uid, []
    with socket.create_connection(("127.0.0.1", proxy.port)) as client:

        def close_and_find(*addresses):
            client.close()
            results.append(find_client_uid(*addresses))
            return results[-1]

        monkeypatch.setattr(operating_system, "find_client_uid", close_and_find)
        client.sendall(b"GET /__dev/log-me-in/ann HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert await wait_until_async(lambda: results) == [None]
    assert access_control.check_client_uid(None, proxy.project.root).code == "door-other-user"
    assert proxy.requested_paths == []


def test_the_allowed_users_are_the_owner_and_root(proxy):
    assert access_control.get_allowed_uids(proxy.project.root) == {0, os.getuid()}
