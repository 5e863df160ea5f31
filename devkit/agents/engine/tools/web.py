"""Searching and reading the public web."""

from functools import cache
from typing import Any

from pydantic_ai import BinaryContent, ModelRetry, Tool, ToolFailed
lazy from pydantic_ai.common_tools.duckduckgo import duckduckgo_search_tool
lazy from pydantic_ai.common_tools.web_fetch import web_fetch_tool


@cache
def _get_search_tool() -> Tool[Any]:
    tool: Tool[Any] = duckduckgo_search_tool(max_results=10)
    return tool


@cache
def _get_fetch_tool() -> Tool[Any]:
    """It checks each redirect too, and connects to the exact address that it checked."""
    return web_fetch_tool(allow_local_urls=False)


async def web_search(query: str) -> Any:
    """Search the web. Gives titles, URLs and snippets."""
    return await _get_search_tool().function(query)  # type: ignore[arg-type]


async def read_web_page(url: str) -> Any:
    """Read a public web page as Markdown. Loopback and private addresses are refused."""
    try:
        page = await _get_fetch_tool().function(url)  # type: ignore[arg-type]
    except ModelRetry as error:  # its advice is for whoever programs the engine
        raise ToolFailed(error.message.partition(" Pass `allow_local")[0]) from None
    return [url, page] if isinstance(page, BinaryContent) else f"# {page['title']}\n{page['url']}\n\n{page['content']}"
