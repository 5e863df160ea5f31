"""Pure functions that decide which tools an agent may use. Saving, exporting and running all call them."""

import re
import zlib
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from typing import Literal

from msgspec import Struct

from devkit.core.errors import find_closest_match

THREAD_TOOLS = ("create_thread", "find_thread", "read_thread", "send_to_thread")
SERVER_TOOLS = ("web_search", "read_web_page", *THREAD_TOOLS, "tool_search", "code_exec", "manage_custom_agents")
SHELL_TOOLS = ("shell_command", "shell_command_status", "shell_command_kill")
EDITING_TOOLS = ("apply_patch", "create_file", "edit_file")
DEVKIT_TOOLS = ("ensure", "shot", "browser", "prove", "logs")
EXECUTOR_TOOLS = (*SHELL_TOOLS, "Read", "finder", "Task", *EDITING_TOOLS, *DEVKIT_TOOLS)
BUILT_IN_TOOLS = (*SERVER_TOOLS, *EXECUTOR_TOOLS)
OPT_IN_TOOLS = ("Read", "manage_custom_agents")
TOOL_NAME_PATTERN = re.compile(r"[A-Za-z0-9_-]{1,64}")
# Other coding agents' tool names. The closest spelling to `Bash` is `Task`, and excluding that would leave the shell.
_FOREIGN_TOOL_NAMES = {
    **dict.fromkeys(("bash", "shell", "execute"), "shell_command"),
    **dict.fromkeys(("grep", "glob", "search"), "finder"),
    "edit": "edit_file",
    "write": "create_file",
    "webfetch": "read_web_page",
}


class ToolAdjustments(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    add: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()


ToolSelection = Literal["all"] | ToolAdjustments | tuple[str, ...]


def matches_pattern(pattern: str, name: str) -> bool:
    """Return whether `name` matches `pattern`, in which `*` is the only wildcard."""
    first, *rest = pattern.split("*")
    if not rest or not name.startswith(first):
        return pattern == name
    offset = len(first)
    for segment in rest[:-1]:
        if (index := name.find(segment, offset)) < 0:
            return False
        offset = index + len(segment)
    return name[offset:].endswith(rest[-1])


def matches_any_pattern(patterns: Iterable[str], name: str) -> bool:
    """Return whether one of `patterns` matches `name` or its sanitized form, which transcripts show."""
    names = {name, sanitize_tool_name(name)}
    return any(matches_pattern(pattern, alias) for pattern in patterns for alias in names)


def sanitize_tool_name(name: str) -> str:
    """Return `name` within TOOL_NAME_PATTERN. Providers reject a whole request for one invalid name."""
    if TOOL_NAME_PATTERN.fullmatch(name):
        return name
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)[:55]}_{zlib.crc32(name.encode()):08x}"


def get_mcp_prefix(server: str) -> str:
    return f"mcp__{re.sub(r'[^A-Za-z0-9_-]', '_', server)}__"


def may_match_server(pattern: str, server: str) -> bool:
    """Return whether `pattern` could match some tool of `server`."""
    prefix, (start, star, _) = get_mcp_prefix(server), pattern.partition("*")
    return (bool(star) and prefix.startswith(start)) or (start.startswith(prefix) and pattern != prefix)


class ToolPolicy(Struct, frozen=True):
    """One agent's tool settings. Methods take `server` for an MCP tool, because two ids can share a prefix."""

    tools: ToolSelection = "all"
    server_only: bool = False
    servers: tuple[str, ...] = ()

    @property
    def is_exact_list(self) -> bool:
        return isinstance(self.tools, tuple)

    @property
    def excluded_patterns(self) -> tuple[str, ...]:
        return self.tools.exclude if isinstance(self.tools, ToolAdjustments) else ()

    def allows_tool(self, name: str, server: str | None = None) -> bool:
        if server is not None:
            if server not in self.servers:
                return False
        elif self.server_only and name not in SERVER_TOOLS:
            return False
        if isinstance(self.tools, tuple):
            return matches_any_pattern(self.tools, name)
        related_tools = EDITING_TOOLS if name in EDITING_TOOLS else ("shell_command",) if name in SHELL_TOOLS else ()
        if any(matches_any_pattern(self.excluded_patterns, tool) for tool in (name, *related_tools)):
            return False
        return name not in OPT_IN_TOOLS or (
            isinstance(self.tools, ToolAdjustments) and matches_any_pattern(self.tools.add, name)
        )

    def allows_inherited_tool(self, name: str, server: str | None = None) -> bool:
        """Return whether a child thread may have `name`. A default set with the shell also grants `Read`."""
        if name == "Read" and not self.is_exact_list and not matches_any_pattern(self.excluded_patterns, name):
            return self.allows_tool(name) or self.allows_tool("shell_command")
        return self.allows_tool(name, server)

    def list_unreachable_tools(self) -> list[str]:
        """Return the requested MCP tool patterns that match no server in `servers`."""
        requested = (
            self.tools.add if isinstance(self.tools, ToolAdjustments) else self.tools if self.is_exact_list else ()
        )
        return [
            pattern
            for pattern in requested
            if pattern.startswith("mcp__") and not any(may_match_server(pattern, server) for server in self.servers)
        ]

    def allows_server(self, server: str) -> bool:
        if isinstance(self.tools, tuple):
            return server in self.servers and any(may_match_server(pattern, server) for pattern in self.tools)
        # A pattern that ends in `*` and matches the bare prefix matches every tool of the server.
        return server in self.servers and not matches_any_pattern(
            (pattern for pattern in self.excluded_patterns if pattern.endswith("*")), get_mcp_prefix(server)
        )


class ToolLimits(Struct, frozen=True):
    """A thread's `own` policy, restricted by `above`: the policies of the threads whose models started it."""

    own: ToolPolicy
    above: tuple[ToolPolicy, ...] = ()

    def allows_tool(self, name: str, server: str | None = None) -> bool:
        return self.own.allows_tool(name, server) and all(
            policy.allows_inherited_tool(name, server) for policy in self.above
        )

    @property
    def may_have_custom_tools(self) -> bool:
        def has_only_built_in_tools(tools: ToolSelection) -> bool:
            return isinstance(tools, tuple) and all(
                name in BUILT_IN_TOOLS or name.startswith("mcp__") for name in tools
            )

        return not any(
            policy.server_only or has_only_built_in_tools(policy.tools) for policy in (self.own, *self.above)
        )

    def list_servers(self) -> list[str]:
        return [
            server
            for server in self.own.servers
            if all(policy.allows_server(server) for policy in (self.own, *self.above))
        ]

    def list_built_in_tools(self, model: str | None) -> list[str]:
        names = [name for name in BUILT_IN_TOOLS if self.allows_tool(name)]
        if self.own.is_exact_list:
            return names
        uses_patches = (model or "").startswith("openai/") or bool(re.match(r"[^/]+/(openai/|gpt-|o\d)", model or ""))
        other_editing_tools = {"create_file", "edit_file"} if uses_patches else {"apply_patch"}
        preferred = [name for name in names if name not in other_editing_tools]
        # A parent with an exact list may allow only the other kind of editing tool.
        return preferred if any(name in EDITING_TOOLS for name in preferred) else names


def validate_policy(policy: ToolPolicy, custom_tools: Collection[str] = ()) -> str | None:
    """Return why `policy.tools` is invalid, or None. `custom_tools` are the names of user-defined tools."""
    if policy.tools == "all":
        return None
    for pattern in policy.tools if isinstance(policy.tools, tuple) else policy.tools.add:
        if reason := _validate_pattern(pattern, policy, [*BUILT_IN_TOOLS, *custom_tools], is_grant=True):
            return reason
    for pattern in policy.excluded_patterns:
        if reason := _validate_pattern(pattern, policy, [*BUILT_IN_TOOLS, *custom_tools], is_grant=False):
            return reason
    return None


def _validate_pattern(pattern: str, policy: ToolPolicy, known_tools: Sequence[str], *, is_grant: bool) -> str | None:
    matching_tools = [name for name in known_tools if matches_pattern(pattern, name)]
    is_well_formed = re.fullmatch(r"[\w*.-]{1,200}", pattern, re.ASCII)
    if is_well_formed and any(may_match_server(pattern, server) for server in policy.servers):
        return None
    if matching_tools:
        if is_grant and policy.server_only and not any(name in SERVER_TOOLS for name in matching_tools):
            return f"{pattern!r} is an executor tool, which a serverOnly agent cannot have"
        return None
    if is_well_formed and re.fullmatch(r"mcp__(.+__.+|.*\*)", pattern):
        # It matches nothing, which is harmless unless it was meant to exclude a tool of one of the agent's servers.
        similar_servers = get_close_matches(pattern.split("__")[1].lower(), policy.servers, 1, 0.7)
        return (
            f"{pattern!r} fits no server in mcpServers; the closest is '{get_mcp_prefix(similar_servers[0])}*'"
            if similar_servers
            else None
        )
    closest = _FOREIGN_TOOL_NAMES.get(pattern.lower())
    closest = closest or find_closest_match(
        pattern[:200], [*known_tools, *(f"{get_mcp_prefix(server)}*" for server in policy.servers)]
    )
    return f"{pattern[:200]!r} is not a tool; the closest is {closest!r}"
