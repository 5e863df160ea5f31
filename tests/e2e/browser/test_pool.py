"""The browser's lifecycle: idle shutdown, and recovery from a dead or frozen browser."""

import asyncio
import gc
import signal
from urllib.parse import quote

import pytest

from devkit.auth.login_cache import LoginCache
from devkit.browser.options import Viewport
from devkit.browser.readiness import wait_until_ready
from devkit.core.errors import MachineError
from devkit.core.processes import send_signal
from devkit.project import Project
from tests.support.browser_harness import BrowserHarness
from tests.support.proxy_harness import wait_until_async
from tests.support.sandbox import is_alive

RESPONSE_TIMEOUT = "devkit.browser.chromium.RESPONSE_TIMEOUT_SECONDS"


async def wait_for_exit(processes):
    await wait_until_async(lambda: not any(is_alive(process.pid) for process in processes), 30)


async def test_the_browser_and_its_driver_close_when_idle_and_start_again(app):
    async with BrowserHarness(app, {"DEVKIT_BROWSER_IDLE": "0.2"}) as harness:
        for _ in range(2):
            profile = await harness.pool.acquire_profile(harness.project, Viewport())
            assert (await harness.take_shots("one-word")).ok
            processes = harness.list_processes()
            assert len(processes) > 2
            await profile.close()
            await wait_for_exit(processes)


async def test_a_killed_browser_or_driver_is_replaced(app, caplog):
    async with BrowserHarness(app) as harness:
        for process_index in (1, 0):
            profile = await harness.pool.acquire_profile(harness.project, Viewport())
            processes = harness.list_processes()
            processes[process_index].kill()
            await wait_until_async(lambda profile=profile: profile.is_lost)
            assert (await harness.take_shots("one-word")).ok
            await profile.close()
            await wait_for_exit(processes)
        assert "the browser had died" in app.log()
    del harness, profile
    gc.collect()  # asyncio reports a future's exception when the future is collected
    assert "never retrieved" not in caplog.text


async def test_a_shot_is_repeated_if_the_browser_dies_during_it(app):
    html = "<script>console.log('started'); fetch('/once/kill?hang').then(() => document.write('Done'))</script>"
    async with BrowserHarness(app) as harness:
        shot = asyncio.create_task(harness.take_shots(f"data?type=text/html&body={quote(html, safe='')}"))
        await wait_until_async(lambda: "[browser] log: started" in app.log() and "hanging kill" in app.log(), 60)
        send_signal(harness.list_processes()[1:3], signal.SIGKILL)
        assert (await shot).ok
        assert app.log().count("[browser] log: started") == 2


async def test_a_frozen_browser_is_replaced_and_is_not_reported_as_a_hung_page(app, monkeypatch):
    async with BrowserHarness(app) as harness:
        profile = await harness.pool.acquire_profile(harness.project, Viewport())
        harness.freeze_browser()
        with monkeypatch.context() as patch, pytest.raises(MachineError, match="died or froze"):
            patch.setattr(RESPONSE_TIMEOUT, 1)
            await wait_until_ready(await profile.get_first_tab(), 1)
        await profile.close()
        assert (await harness.take_shots("one-word")).ok


async def test_a_browser_that_freezes_during_a_sign_in_is_replaced(app, monkeypatch):
    monkeypatch.setattr("devkit.browser.pool._HEALTH_CHECK_INTERVAL_SECONDS", 0.2)
    attempts = []

    async def sign_in(self, context, *_, **__):
        attempts.append(context)
        monkeypatch.setattr(RESPONSE_TIMEOUT, 1 if len(attempts) == 1 else 60)
        if len(attempts) == 1:
            harness.freeze_browser()
        await context.cookies()

    monkeypatch.setattr(LoginCache, "sign_in", sign_in)
    async with BrowserHarness(app) as harness:
        assert (await harness.take_shots("one-word", user="admin@example.test")).ok
    assert len(attempts) == 2


async def test_a_browser_that_cannot_start_reports_why_and_leaves_no_process(app):
    script = app.write("fake-browser", "#!/bin/sh\necho 'libnss3.so: cannot open shared object file' >&2\nexit 127\n")
    script.chmod(0o755)
    async with BrowserHarness(app) as harness:
        with app.acting({"DEVKIT_BROWSER": str(script)}):
            harness.project = Project.load()
        with pytest.raises(MachineError, match=r"libnss3\.so") as raised:
            await harness.take_shots("one-word")
        assert raised.value.code == "browser-failed" and "install" in raised.value.fix
        assert harness.list_processes() == []
