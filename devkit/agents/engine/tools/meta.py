"""Tools about tools: finding them, and calling them from code."""

import json
from typing import Any

from pydantic_ai import ToolReturn
from pydantic_ai.toolsets._tool_search import keywords_search
lazy from pydantic_ai_harness.code_mode import CodeModeToolset

from devkit.agents.engine.toolset import ToolRunContext, TurnToolset


async def tool_search(ctx: ToolRunContext, query: str = "") -> str:
    """Find the tools of your MCP servers by keywords. Those found can then be called. No query lists them all."""
    turn = ctx.deps
    tools = {name: tool.tool_def for name, tool in turn.tools.items() if name.startswith("mcp__")}
    if not tools:
        return "You have no MCP tools."
    matches = keywords_search(ctx, [query], list(tools.values()))[:10] if query.strip() else []
    if not matches:
        return "Search again with words from these names: " + ", ".join(list(tools)[:500])
    turn.hidden_tools -= set(matches)
    return "\n".join(
        f"{name}: {' '.join((tools[name].description or '').split())} {json.dumps(tools[name].parameters_json_schema)}"
        for name in matches
    )


async def code_exec(ctx: ToolRunContext, code: str) -> Any:
    """Run Python in a sandbox with no files, network or third-party modules, to compute or to chain tool calls.

    Each of your other tools is an async function of the same name (`-` becomes `_`) that takes keyword arguments and
    returns text: `await read_thread(thread_id="…")`. The result is what you print, and the last expression.
    Nothing is kept between calls.
    """
    async with CodeModeToolset(TurnToolset(ctx.deps, in_code=True), dynamic_catalog=True) as sandbox:
        tool = (await sandbox.get_tools(ctx))["run_code"]
        result = await sandbox.call_tool("run_code", {"code": code}, ctx, tool)
    return result.return_value if isinstance(result, ToolReturn) else result
