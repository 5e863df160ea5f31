"""Through the official client, against `devkit mcp` in a process of its own."""

import asyncio

from devkit.api import tools
from tests.support.mcp_client import connect_client
from tests.support.repositories import STATIC
from tests.support.sandbox import wait_until

PAGES = {
    "broken.html": "<h1>Half</h1><script>throw new Error('boom')</script>",
    "tall.html": "<body style='margin:0'><h1 style='margin:0;height:9000px'>Tall</h1>",
}


async def test_an_agent_starts_services_takes_shots_runs_steps_and_proves(sandbox):
    app = sandbox.checkout(STATIC | PAGES | {"inner/file": ""})
    async with connect_client(app) as (client, call_tool):
        tools_by_name = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert (
            set(tools_by_name) == {*tools.TOOLS, "manage_custom_agents"}
            and "snapshot" in tools_by_name["browser"].description
        )
        assert [name for name, tool in tools_by_name.items() if tool.annotations.read_only_hint] == ["status", "logs"]
        assert "started" in (await call_tool("ensure"))[0] and "healthy" in (await call_tool("status"))[0]
        assert (await call_tool("shot"))[1] == [(1280, 720)]
        assert (await call_tool("shot", viewport="400x300,500x300", cwd="inner"))[1] == [(400, 300), (500, 300)]
        text, images = await call_tool("shot", path="/broken.html", expect_error=True)
        assert "boom" in text and len(images) == 1 and "boom" in (await call_tool("logs", errors=True))[0]
        tiles = (await call_tool("shot", path="/tall.html", full=True))[1]
        assert len(tiles) > 1 and all(max(size) <= 2000 for size in tiles)
        await call_tool("browser", step="open /tall.html")
        text, browser_tiles = await call_tool("browser", step="shot --full")
        assert browser_tiles == tiles and "5 overlapping tiles" in text
        assert (await call_tool("prove", steps="open /tall.html\nshot --full"))[1] == tiles
        assert (await call_tool("browser", step="state"))[1] == []
        await call_tool("browser", step="open /")
        assert "Saved" in (await call_tool("browser", step='click button "Save"'))[0]
        assert (await call_tool("browser", step="shot"))[1] == [(1280, 720)]
        text, images = await call_tool("prove", steps='open /\nclick button "Save"\nexpect text Saved')
        assert "PASSED" in text and len(images) == 1
        await check_cancellation(app, call_tool)
        await call_tool("preflight")
    assert app.json("ensure")["services"]["web"]["action"] == "reused"


async def check_cancellation(app, call_tool):
    """A cancelled call drops its step, so that the next one runs."""
    step = "eval console.log('blocked'), new Promise(() => {}) --timeout 500"
    pending_call = asyncio.create_task(call_tool("browser", step=step))
    await asyncio.to_thread(wait_until, lambda: "blocked" in app.log())
    pending_call.cancel()
    async with asyncio.timeout(100):
        assert (await call_tool("browser", step="eval 1 + 1"))[0] == "2"
