"""Each host's file format. The comments on what a host honours come from running its command line."""

import json
import math
import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from devkit.agents.definitions import mcp_config, tool_rules
from devkit.agents.definitions.exported_files import EXPORT_MARKER
from devkit.agents.export.access import DEVKIT_SERVER_ID, AgentAccess, ExportRefusedError, reject_partial_wildcards
from devkit.agents.terminal import expand_hex_color

_HEADER = f"{EXPORT_MARKER}. Change the saved agent and export again."
_CLAUDE_COLORS = {
    "red": "dc2626",
    "orange": "ea7a0c",
    "yellow": "eac808",
    "green": "16a34a",
    "cyan": "06b6d4",
    "blue": "2563eb",
    "purple": "9333ea",
    "pink": "ec4899",
}


def _render_amp(access: AgentAccess) -> list[str]:
    agent, policy = access.agent, access.policy
    # Whether Amp passes limits down cannot be checked offline, so only an agent with a shell may start threads.
    delegation_tools = () if "shell_command" in access.tools else ("Task", "create_thread", "send_to_thread")
    supported_tools = [
        name for name in tool_rules.BUILT_IN_TOOLS if name not in (*tool_rules.DEVKIT_TOOLS, *delegation_tools)
    ]
    names = access.translate_tools({name: [name] for name in supported_tools})
    names += [
        tool_rules.get_mcp_prefix(DEVKIT_SERVER_ID) + name for name in access.list_devkit_tools() if name not in names
    ]
    granted, excluded = access.list_granted_mcp_tools(), access.list_excluded_mcp_tools()
    if inner_wildcards := [pattern for _, pattern in granted + excluded if "*" in pattern[:-1]]:
        raise ExportRefusedError(f"Amp takes a wildcard only at the end of a name, unlike {inner_wildcards[0]!r}")
    names += [tool_rules.get_mcp_prefix(server) + pattern for server, pattern in granted]
    exclude = [name for name in policy.excluded_patterns if name in tool_rules.BUILT_IN_TOOLS]
    exclude += [tool_rules.get_mcp_prefix(server) + pattern for server, pattern in excluded]
    model = access.select_model("openai", "anthropic")
    config = {
        "label": agent.label,
        "description": agent.description,
        "color": agent.color and expand_hex_color(agent.color),
        "model": model,
        "serverOnly": agent.server_only or None,
        "tools": {"include": names, "exclude": exclude} if exclude else names,
    }
    body = "".join(f"  {key}: {json.dumps(value)},\n" for key, value in config.items() if value is not None)
    code = (
        f"// {_HEADER}\nimport {{ defineAgent }} from '@ampcode/plugin'\n\nexport default defineAgent({{\n{body}}})\n"
    )
    return [code, agent.instructions]


def _render_claude(access: AgentAccess) -> list[str]:
    def format_mcp_names(pairs: list[tuple[str, str]]) -> list[str]:
        return [
            tool_rules.get_mcp_prefix(server) + tool for server, tool in reject_partial_wildcards("Claude Code", pairs)
        ]

    names = access.translate_tools(
        {
            "web_search": ["WebSearch"],
            "read_web_page": ["WebFetch"],
            "shell_command": ["Bash"],
            "Read": ["Read"],
            "finder": ["Grep", "Glob"],
            "create_file": ["Write"],
            "edit_file": ["Edit"],
            "apply_patch": ["Edit", "Write"],
        }
    )
    names += format_mcp_names(
        [(DEVKIT_SERVER_ID, name) for name in access.list_devkit_tools()] + access.list_granted_mcp_tools()
    )
    model, color = access.select_model("anthropic"), access.agent.color
    front_matter: dict[str, Any] = {
        "name": access.key,
        "description": access.agent.description,
        "tools": ", ".join(names) or [],
        "disallowedTools": ", ".join(format_mcp_names(access.list_excluded_mcp_tools())) or None,
        "model": model and model.partition("/")[2],
        "color": color and _find_nearest_color(color),
    }
    return [_render_markdown(front_matter, access)]


def _find_nearest_color(color: str) -> str:
    rgb = bytes.fromhex(expand_hex_color(color)[1:])
    return min(_CLAUDE_COLORS, key=lambda name: math.dist(rgb, bytes.fromhex(_CLAUDE_COLORS[name])))


def _render_copilot(access: AgentAccess) -> list[str]:
    access.require_all_editing_tools_or_none("Copilot")
    if excluded := access.list_excluded_mcp_tools():
        raise ExportRefusedError(
            f"Copilot cannot exclude single tools of {excluded[0][0]}; list the ones to keep in `tools`"
        )
    names = access.translate_tools(
        {
            "web_search": ["web_search"],
            "read_web_page": ["web_fetch"],
            "shell_command": ["execute"],
            "Read": ["read"],
            "finder": ["search"],
            **dict.fromkeys(tool_rules.EDITING_TOOLS, ("edit",)),
        }
    )
    pairs = [(DEVKIT_SERVER_ID, name) for name in access.list_devkit_tools()] + access.list_granted_mcp_tools()
    names += [f"{server}/{tool}" for server, tool in reject_partial_wildcards("Copilot", pairs)]
    access.select_model()
    return [_render_markdown({"description": access.agent.description, "tools": names}, access)]


def _render_opencode(access: AgentAccess) -> list[str]:
    access.require_all_editing_tools_or_none("OpenCode")
    # The last matching rule wins.
    permission = _build_opencode_tool_permissions(access) | _build_opencode_mcp_permissions(access)
    agent = access.agent
    front_matter = {
        "description": agent.description,
        "mode": "all",
        "color": agent.color and expand_hex_color(agent.color),
        "model": access.select_model("openai", "anthropic"),
        "permission": permission,
    }
    return [_render_markdown(front_matter, access)]


def _build_opencode_tool_permissions(access: AgentAccess) -> dict[str, Any]:
    host_names = {
        "web_search": ["websearch"],
        "read_web_page": ["webfetch"],
        "shell_command": ["bash"],
        "Read": ["read", "list", "lsp", "skill"],
        "finder": ["grep", "glob"],
        **{name: ["edit"] for name in tool_rules.EDITING_TOOLS},
    }
    names = access.translate_tools(host_names)
    permission: dict[str, Any]
    if access.policy.is_exact_list or access.policy.server_only:
        permission = {"*": "deny"} | {name: "ask" if name in ("bash", "edit") else "allow" for name in names}
        if "read" in names:
            permission["read"] = {"*": "allow", "*.env": "ask", "*.env.*": "ask", "mcp:*": "deny"}
    else:  # only denials, so that the user's own stricter settings still hold
        denied = [name for group in host_names.values() for name in group if name not in names]
        permission = dict.fromkeys(["task", *denied, "*_*"], "deny")  # every MCP tool is SERVER_TOOL
        permission.setdefault("read", {"mcp:*": "deny"})
    return permission


def _build_opencode_mcp_permissions(access: AgentAccess) -> dict[str, str]:
    def get_prefix(server: str) -> str:
        return tool_rules.get_mcp_prefix(server).removeprefix("mcp__")[:-1]

    granted = [(DEVKIT_SERVER_ID, name) for name in access.list_devkit_tools()] + access.list_granted_mcp_tools()
    permission = {get_prefix(server) + pattern: "allow" for server, pattern in granted}
    for other in mcp_config.load_mcp_servers(access.checkout).keys() - {server for server, _ in granted}:
        if any(get_prefix(other).startswith(get_prefix(server)) for server, _ in granted):
            permission[f"{get_prefix(other)}*"] = "deny"
    permission |= {get_prefix(server) + pattern: "deny" for server, pattern in access.list_excluded_mcp_tools()}
    return permission


def _render_codex(access: AgentAccess) -> list[str]:
    """Codex gives an agent its parent's sandbox, web search and MCP servers, whatever the agent's file says."""
    policy, reason = access.policy, "Codex gives an agent all of its parent's tools, so it cannot enforce"
    inherited_tools = (
        "shell_command",
        "Read",
        "finder",
        "web_search",
        "read_web_page",
        "apply_patch",
        *tool_rules.DEVKIT_TOOLS,
    )
    if policy.server_only or policy.is_exact_list:
        raise ExportRefusedError(f"{reason} {'`serverOnly`' if policy.server_only else 'an exact list of `tools`'}")
    if missing := [name for name in inherited_tools if name not in access.tools]:
        raise ExportRefusedError(f"{reason} the exclusion of {', '.join(missing)}")
    if access.list_excluded_mcp_tools():
        raise ExportRefusedError(f"{reason} the exclusion of MCP tools")
    if extra_servers := sorted(
        _list_codex_servers(access) - {DEVKIT_SERVER_ID, *(server for server, _ in access.list_granted_mcp_tools())}
    ):
        raise ExportRefusedError(f"{reason} `mcpServers`: it would also reach {', '.join(extra_servers)}")
    access.notes.append("it will also reach any MCP server that is added to Codex later")
    access.translate_tools({name: [name] for name in inherited_tools})
    model = access.select_model("openai")
    table = {
        "name": access.key,
        "description": access.agent.description,
        "model": model and model.partition("/")[2],
        "developer_instructions": access.agent.instructions
        if access.agent.instructions.strip()
        else access.agent.description,
    }
    # A JSON string is a TOML string, once DEL is escaped too.
    lines = [f"{key} = {json.dumps(text, ensure_ascii=False)}" for key, text in table.items() if text is not None]
    return ["\n".join([f"# {_HEADER}", *lines, "", "[features]", "multi_agent = false", ""]).replace("\x7f", r"\u007f")]


def _list_codex_servers(access: AgentAccess) -> set[str]:
    env, enabled_by_name = access.checkout.context.env, {}
    codex_home = Path(env.get("CODEX_HOME") or Path(env.get("HOME") or Path.home(), ".codex"))
    for path in (codex_home / "config.toml", access.checkout.root / ".codex/config.toml"):
        try:
            for name, server in tomllib.loads(path.read_text("utf-8-sig")).get("mcp_servers", {}).items():
                enabled_by_name[name] = server.get("enabled", True)
        except FileNotFoundError:
            continue
        except (ValueError, AttributeError) as error:
            raise ExportRefusedError(
                f"cannot tell which MCP servers Codex has, since {path} is unreadable: {error}"
            ) from None
    return {name for name, enabled in enabled_by_name.items() if enabled}


def _render_markdown(front_matter: Mapping[str, Any], access: AgentAccess) -> str:
    """Return the agent's instructions under `front_matter`, whose values are written as JSON, a subset of YAML."""
    lines = [f"# {_HEADER}"]
    for key, value in front_matter.items():
        if isinstance(value, dict):
            lines += [
                f"{key}:",
                *(f"  {_encode_yaml_value(name)}: {_encode_yaml_value(inner)}" for name, inner in value.items()),
            ]
        elif value is not None:
            lines.append(f"{key}: {_encode_yaml_value(value)}")
    return "\n".join(["---", *lines, "---", access.agent.instructions])


def _encode_yaml_value(value: object) -> str:
    """Return `value` as JSON, with `---` escaped: Claude Code ends the front matter at one anywhere in a line."""
    unsafe = r"-(?=--)|[\ufeff\ufffe\uffff]"
    return re.sub(unsafe, lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False))


# Each returns the text of the host's files, in the order of its EXPORT_PATHS.
RENDERERS: dict[str, Callable[[AgentAccess], list[str]]] = {
    "amp": _render_amp,
    "claude": _render_claude,
    "codex": _render_codex,
    "opencode": _render_opencode,
    "copilot": _render_copilot,
}
