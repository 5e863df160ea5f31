"""Whether an MCP server is ready for an agent to use."""

import shutil
from collections.abc import Mapping

from devkit.agents.definitions.mcp_config import McpServer, needs_approval
from devkit.core.errors import UsageError
from devkit.project import Checkout
lazy from devkit.agents.definitions import oauth


def is_server_connected(checkout: Checkout, server: McpServer, env: Mapping[str, str]) -> bool:
    """Return whether `server` is approved, has its variables in `env`, and is reachable. Starts no program."""
    if needs_approval(checkout, server, env):
        return False
    try:
        server = server.expand_variables(env)
    except UsageError:
        return False
    if server.url:
        return oauth.is_connected(checkout, server)
    program = checkout.root / server.command if "/" in server.command else server.command
    return shutil.which(program, path=server.env.get("PATH") or env.get("PATH")) is not None
