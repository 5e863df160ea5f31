"""Where each coding agent looks for skills, MCP servers and the user's own instructions."""

import re
import shutil
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path

import tomlkit

from devkit.core.errors import UsageError, find_closest_match
from devkit.scaffold import jsonfile, skills
from devkit.scaffold.change_plan import ChangePlan, UnsupportedFileError, append_paragraph

HOST_NAMES = ("amp", "claude", "codex", "opencode", "copilot")
_ALIASES = {"claude-code": "claude", "github-copilot": "copilot"}
_MCP_SERVER = {"command": "devkit", "args": ["mcp"]}
# Codex gives a server only the variables named here, and the tools must see the same state as the command line.
_CODEX_ENV = (
    "PORT CONDUCTOR_PORT CI DEVKIT_HOME DEVKIT_DISPOSABLE DEVKIT_TMUX_SOCKET DEVKIT_BROWSER "
    "XDG_STATE_HOME XDG_CONFIG_HOME TMUX_TMPDIR VIRTUAL_ENV"
)
# Only the user can grant these approvals, so `init` prints them.
APPROVAL_NOTES = {
    "amp": "Amp starts the MCP server once you run `amp mcp approve devkit`",
    "claude": "Claude Code asks once whether to use the MCP server in .mcp.json",
    "codex": "Codex reads .codex/config.toml once you trust this directory",
    "copilot": "Copilot reads .mcp.json once you trust this directory",
}


def parse_host_names(arguments: Iterable[str]) -> list[str]:
    words = {word.strip().lower().replace(" ", "-") for each in arguments for word in each.split(",")}
    names = {_ALIASES.get(word, word) for word in words}
    for name in sorted(names - {*HOST_NAMES, "all"}):
        raise UsageError(
            "unknown-host",
            f"{name!r} is not a host; the hosts are {', '.join(HOST_NAMES)} and all",
            f"devkit init --for {find_closest_match(name, HOST_NAMES)}; "
            "for another host, plain `devkit init` writes AGENTS.md",
        )
    return [name for name in HOST_NAMES if names & {name, "all"}]


def configure_hosts(plan: ChangePlan, hosts: list[str]) -> None:
    if "amp" in hosts:
        _add_json_server(plan, ".amp/settings.json", "amp.mcpServers", _MCP_SERVER, comments=True)
    if "claude" in hosts or "copilot" in hosts:
        _add_json_server(plan, ".mcp.json", "mcpServers", {"type": "stdio", **_MCP_SERVER}, comments=False)
    if "claude" in hosts:
        for name in skills.list_skill_names():
            plan.create_symlink(f".claude/skills/{name}", f"{skills.SKILLS_DIRECTORY}/{name}")
        _import_agents_md(plan)
    if "codex" in hosts:
        plan.edit_file(".codex/config.toml", _add_codex_server)
    if "opencode" in hosts:
        _add_json_server(plan, "opencode.json", "mcp", {"type": "local", "command": ["devkit", "mcp"]}, comments=True)


def list_user_instruction_files(root: Path, env: Mapping[str, str]) -> list[Path]:
    """Return the user-level instruction files of Amp, and of each other host that this repo or this machine has."""
    home = Path(env.get("HOME") or Path.home())
    config = Path(env.get("XDG_CONFIG_HOME") or home / ".config")
    other_hosts = [
        ("claude", [".claude"], Path(env.get("CLAUDE_CONFIG_DIR") or home / ".claude", "CLAUDE.md")),
        ("codex", [".codex"], Path(env.get("CODEX_HOME") or home / ".codex", "AGENTS.md")),
        ("opencode", ["opencode.json", "opencode.jsonc"], config / "opencode/AGENTS.md"),
        ("copilot", [], Path(env.get("COPILOT_HOME") or home / ".copilot", "copilot-instructions.md")),
    ]
    return [config / "amp/AGENTS.md"] + [
        file
        for command, project_paths, file in other_hosts
        if file.parent.is_dir()
        or any((root / path).exists() for path in project_paths)
        or shutil.which(command, path=env.get("PATH"))
    ]


def _add_json_server(plan: ChangePlan, name: str, table: str, server: object, comments: bool) -> None:
    if comments and (plan.root / f"{name}c").exists() and not (plan.root / name).exists():
        name += "c"
    plan.edit_file(name, lambda text: jsonfile.add_entry(text, table, "devkit", server, comments))


def _import_agents_md(plan: ChangePlan) -> None:
    """Claude Code may ignore AGENTS.md unless CLAUDE.md imports it."""
    nested = (plan.root / ".claude/CLAUDE.md").exists() and not (plan.root / "CLAUDE.md").exists()
    name, line = (".claude/CLAUDE.md", "@../AGENTS.md\n") if nested else ("CLAUDE.md", "@AGENTS.md\n")
    if (plan.root / name).resolve() != (plan.root / "AGENTS.md").resolve():
        plan.edit_file(
            name,
            lambda text: text if re.search(r"(?<!\S)@[./]*AGENTS\.md", text or "") else append_paragraph(text, line),
        )


def _add_codex_server(text: str | None) -> str | None:
    try:
        servers = tomllib.loads(text or "").get("mcp_servers", {})
    except tomllib.TOMLDecodeError as error:
        raise UnsupportedFileError(f"it is not valid TOML ({error})") from None
    if not isinstance(servers, dict):
        raise UnsupportedFileError("its 'mcp_servers' is not a table")
    if "devkit" in servers:
        return text
    # A first start compiles for longer than the minute that Codex allows by default.
    server = {**_MCP_SERVER, "env_vars": _CODEX_ENV.split(), "startup_timeout_sec": 30, "tool_timeout_sec": 600}
    document = tomlkit.parse(text or "")
    if isinstance(inline := document.get("mcp_servers"), tomlkit.items.InlineTable):
        inline["devkit"] = server  # an inline table cannot be added to from further down
        return document.as_string()
    return append_paragraph(text, tomlkit.dumps({"mcp_servers": {"devkit": server}}))
