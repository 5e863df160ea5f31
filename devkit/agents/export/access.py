"""An agent's tools and MCP servers, translated for another host."""

from collections.abc import Mapping, Sequence

from devkit.agents.definitions import tool_rules
from devkit.agents.definitions.agent_repository import SavedAgent, list_python_files
from devkit.project import Checkout

DEVKIT_SERVER_ID = "devkit"  # as `devkit init` registers it
_DEVKIT_MCP_TOOLS = (*tool_rules.DEVKIT_TOOLS, "manage_custom_agents")
# Each host has its own equivalent of these, so omitting them needs no note.
_HOST_PROVIDED_TOOLS = (
    "tool_search",
    "code_exec",
    "shell_command_status",
    "shell_command_kill",
    *tool_rules.EDITING_TOOLS,
)


class ExportRefusedError(Exception):
    """The agent cannot be exported safely. The message gives the reason."""


class AgentAccess:
    def __init__(self, checkout: Checkout, saved: SavedAgent) -> None:
        self.checkout = checkout
        self.key = saved.key
        self.agent = saved.definition
        self.policy = policy = self.agent.tool_policy
        # Includes `Read`, because other hosts' editing tools require that their read tool has read the file.
        self.tools = [name for name in tool_rules.BUILT_IN_TOOLS if policy.allows_inherited_tool(name)]
        self.notes = []
        if custom_tools := [path.stem for path in list_python_files(saved.directory / "tools")]:
            self.notes.append(f"left out its Python tools: {', '.join(custom_tools)}")
        if self.agent.mcp_servers:
            self.notes.append(f"the host needs these MCP servers in its own config: {', '.join(policy.servers)}")

    def translate_tools(self, host_names: Mapping[str, Sequence[str]]) -> list[str]:
        """Return the host's names for the agent's tools, by the map `host_names`, and note the tools that it lacks."""
        devkit_tools = self.list_devkit_tools()
        if omitted := [name for name in self.tools if name not in (*host_names, *devkit_tools, *_HOST_PROVIDED_TOOLS)]:
            self.notes.append(f"left out: {', '.join(omitted)}")
        return list(dict.fromkeys(host_name for name in self.tools for host_name in host_names.get(name, ())))

    def list_devkit_tools(self) -> list[str]:
        """Return the tools that `devkit mcp` may serve. Most are unconfined, so they require `shell_command`."""
        if "shell_command" in self.tools:
            return [name for name in self.tools if name in _DEVKIT_MCP_TOOLS]
        return [name for name in self.tools if name in _DEVKIT_MCP_TOOLS and name not in tool_rules.DEVKIT_TOOLS]

    def require_all_editing_tools_or_none(self, host: str) -> None:
        if len(editing := set(self.tools) & set(tool_rules.EDITING_TOOLS)) == 1 and "apply_patch" not in editing:
            raise ExportRefusedError(
                f"{host} has one permission for creating and editing files, and `tools` gives only one"
            )

    def list_granted_mcp_tools(self) -> list[tuple[str, str]]:
        """Return (server, tool pattern) pairs."""
        servers = [server for server in self.policy.servers if self.policy.allows_server(server)]
        if isinstance(self.policy.tools, tuple):
            return _split_patterns_by_server(self.policy.tools, servers)
        return [(server, "*") for server in servers]

    def list_excluded_mcp_tools(self) -> list[tuple[str, str]]:
        return _split_patterns_by_server(
            self.policy.excluded_patterns,
            [server for server in self.policy.servers if self.policy.allows_server(server)],
        )

    def select_model(self, *providers: str) -> str | None:
        """Return the agent's model if its provider is in `providers`. Otherwise note the omission and return None."""
        model = self.agent.model
        if model and model.partition("/")[0] not in providers:
            self.notes.append(f"left out the model {model}: the host's own choice applies")
            return None
        return model


def _split_patterns_by_server(patterns: Sequence[str], servers: Sequence[str]) -> list[tuple[str, str]]:
    pairs = []
    for server in servers:
        prefix = tool_rules.get_mcp_prefix(server)
        for pattern in (pattern for pattern in patterns if tool_rules.may_match_server(pattern, server)):
            if pattern.startswith(prefix):
                pairs.append((server, pattern.removeprefix(prefix)))
            elif pattern.endswith("*") and tool_rules.matches_pattern(pattern, prefix):
                pairs.append((server, "*"))
            else:
                raise ExportRefusedError(f"only devkit can apply {pattern!r} across servers; begin it with {prefix}")
    return list(dict.fromkeys(pairs))


def reject_partial_wildcards(host: str, pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    for server, pattern in pairs:
        if "*" in pattern and pattern != "*":
            raise ExportRefusedError(
                f"{host} ignores a wildcard such as {tool_rules.get_mcp_prefix(server)}{pattern}; name each tool"
            )
    return pairs
