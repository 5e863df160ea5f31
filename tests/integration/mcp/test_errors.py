import json

from devkit.api import tools
from tests.support.mcp_client import connect_client
from tests.support.repositories import STATIC


async def test_errors_name_the_next_step_and_the_server_goes_on(sandbox):
    app = sandbox.checkout(STATIC)
    async with connect_client(app, cwd=sandbox.directory) as (_, call_tool):
        root = str(app.root)
        assert "error[no-project]" in (await call_tool("ensure", expect_error=True))[0]
        assert "error[no-project]" in (await call_tool("status", cwd="gone", expect_error=True))[0]
        assert "the nearest is 'web'" in (await call_tool("ensure", names="wbe", cwd=root, expect_error=True))[0]
        assert "the nearest is 'path'" in (await call_tool("shot", paths="/a", cwd=root, expect_error=True))[0]
        assert "error[bad-usage]: lines: " in (await call_tool("logs", lines="many", cwd=root, expect_error=True))[0]
        agent = {"label": "Reviewer", "description": "Reviews", "instructions": "Review."}
        await call_tool("manage_custom_agents", action="put", key="reviewer", agent=agent, cwd=root)
        reply = (await call_tool("manage_custom_agents", action="get", key="reviewer", cwd=root))[0]
        assert json.loads(reply)["agent"] == agent
        await call_tool("manage_custom_agents", action="get", key="nobody", cwd=root, expect_error=True)
        await call_tool("stop", cwd=root)


def test_a_confined_agent_runs_no_command_and_opens_only_this_checkout(sandbox):
    app = sandbox.checkout(STATIC)
    with app.acting(), tools.confine_tools():
        assert "not-allowed" in tools.shot(path=f"localhost:{sandbox.port + 200}/").text
        assert "not-allowed" in tools.prove(steps="run touch made").text
    assert not (app.root / "made").exists()
