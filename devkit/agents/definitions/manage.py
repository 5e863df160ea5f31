"""`manage_custom_agents`: list, get, put and delete, shared by the command line, MCP and devkit's own agents."""

import json
import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal

import msgspec

from devkit.agents import environment
from devkit.agents.definitions import mcp_config
from devkit.agents.definitions.agent_repository import SCOPES, AgentRepository
from devkit.agents.definitions.exported_files import find_exported_files, remove_exported_files
from devkit.agents.definitions.mcp_config import Scope
from devkit.agents.definitions.mcp_status import is_server_connected
from devkit.agents.definitions.schema import AgentValidationError
from devkit.agents.terminal import format_color_swatch
from devkit.core.context import OptionalPath
from devkit.core.errors import UsageError
from devkit.core.result import Result
from devkit.project import Checkout


class AgentRow(msgspec.Struct, rename="camel"):
    key: str
    scope: Scope
    label: str
    description: str
    color: str | None
    draft: bool
    server_only: bool
    shadowed: bool  # a personal agent with the same key overrides it

    def format_line(self, key_width: int) -> str:
        line = f"{format_color_swatch(self.color)}{self.key:{key_width}}  {self.scope:9}  "
        line += f"{self.label}: {self.description}"
        if self.draft:
            line += " (draft)"
        if self.shadowed:
            line += " (shadowed: the personal agent of this key wins)"
        return line


class ServerRow(msgspec.Struct):
    id: str
    name: str
    scope: Scope
    connected: bool

    def format_line(self) -> str:
        title = self.id if self.name == self.id else f"{self.id} ({self.name})"
        status = "connected" if self.connected else f"not connected; `devkit agents connect {self.id}` says why"
        return f"MCP server {title}, {self.scope}: {status}"


class WorkspaceSummary(msgspec.Struct):
    name: str
    writable: bool


class AgentList(Result, rename="camel"):
    agents: list[AgentRow]
    workspace: WorkspaceSummary
    mcp_servers: list[ServerRow]
    problems: list[str]

    def text(self) -> str:
        key_width = max((len(agent.key) for agent in self.agents), default=0)
        lines = [agent.format_line(key_width) for agent in self.agents]
        if not lines:
            lines.append("no saved agents; save one with `devkit agents put KEY --file agent.json`")
        lines.append(f"workspace {self.workspace.name}: {'writable' if self.workspace.writable else 'read-only'}")
        lines += [server.format_line() for server in self.mcp_servers]
        return "\n".join(lines + [f"problem: {problem}" for problem in self.problems])


class AgentResult(Result):
    key: str
    scope: Scope
    agent: dict[str, Any]
    path: str
    placeholders: list[str]

    def text(self) -> str:
        settings = [
            f"{name}: {value if isinstance(value, str) else json.dumps(value)}"
            for name, value in self.agent.items()
            if name != "instructions"
        ]
        heading = [f"{format_color_swatch(self.agent.get('color'))}{self.key} ({self.scope}) in {self.path}", *settings]
        return "\n".join([*heading, *_format_placeholders(self.placeholders), "", self.agent["instructions"]])


class PutResult(Result):
    key: str
    scope: Scope
    action: Literal["created", "replaced"]
    path: str
    placeholders: list[str]
    notes: list[str]

    def text(self) -> str:
        heading = f"{self.action} {self.key} ({self.scope}) in {self.path}"
        return "\n".join([heading, *_format_placeholders(self.placeholders), *self.notes])


class DeleteResult(Result):
    key: str
    scope: Scope
    notes: list[str]

    def text(self) -> str:
        return "\n".join([f"deleted {self.key} ({self.scope})", *self.notes])


def list_agents(*, cwd: OptionalPath = None) -> AgentList:
    checkout = Checkout.discover(cwd)
    repository = AgentRepository(checkout)
    saved_agents, problems = repository.list_all()
    personal_keys = {saved.key for saved in saved_agents if saved.scope == "personal"}
    rows = []
    for saved in saved_agents:
        agent, is_shadowed = saved.definition, saved.scope == "workspace" and saved.key in personal_keys
        fields = (agent.label, agent.description, agent.color, agent.draft, agent.server_only)
        rows.append(AgentRow(saved.key, saved.scope, *fields, is_shadowed))
    try:
        server_rows = _list_server_rows(checkout)
    except UsageError as error:
        server_rows = []
        problems.append(error.message)
    directory = repository.directories["workspace"]
    writable = os.access(next(path for path in (directory, *directory.parents) if path.exists()), os.W_OK)
    return AgentList(rows, WorkspaceSummary(checkout.root.name, writable), server_rows, problems)


def _list_server_rows(checkout: Checkout) -> list[ServerRow]:
    servers = mcp_config.load_mcp_servers(checkout).values()
    env = environment.build_agent_env(checkout) if servers else {}
    with ThreadPoolExecutor(16) as pool:
        return list(
            pool.map(
                lambda server: ServerRow(
                    server.id, server.name, server.scope, is_server_connected(checkout, server, env)
                ),
                servers,
            )
        )


def get_agent(key: str, scope: Scope | None = None, *, cwd: OptionalPath = None) -> AgentResult:
    checkout = Checkout.discover(cwd)
    saved = AgentRepository(checkout).get(key, _check_scope(scope))
    return AgentResult(
        key, saved.scope, saved.fields, checkout.format_path(saved.directory), saved.definition.find_placeholders()
    )


def put_agent(key: str, agent: Mapping[str, Any], scope: Scope | None = None, *, cwd: OptionalPath = None) -> PutResult:
    if not isinstance(agent, Mapping):
        raise AgentValidationError({"agent": "must be a JSON object of the agent's fields"})
    checkout = Checkout.discover(cwd)
    repository, scope = AgentRepository(checkout), _check_scope(scope) or "personal"
    previous_scopes = repository.list_scopes(key)
    saved = repository.put(key, scope, agent)
    notes = [f"{key} is saved in both scopes; the personal one wins"] if set(previous_scopes) - {scope} else []
    notes += [
        f"{name} gives nothing until its server is in mcpServers"
        for name in saved.definition.tool_policy.list_unreachable_tools()
    ]
    action: Literal["created", "replaced"] = "replaced" if scope in previous_scopes else "created"
    return PutResult(
        key, scope, action, checkout.format_path(saved.directory), saved.definition.find_placeholders(), notes
    )


def delete_agent(key: str, scope: Scope | None = None, *, cwd: OptionalPath = None) -> DeleteResult:
    """Delete the agent `key` and its exports in this checkout. The exports stay if the other scope has `key` too."""
    repository = AgentRepository(checkout := Checkout.discover(cwd))
    scope, backup_directory = repository.delete(key, _check_scope(scope))
    notes = [f"the files written by hand are kept in {backup_directory}"] if backup_directory else []
    remaining_scopes = repository.list_scopes(key)
    notes += [f"the {other} agent {key} remains" for other in remaining_scopes]
    if exported := find_exported_files(checkout, key):
        names = ", ".join(map(checkout.format_path, exported))
        if remaining_scopes:
            notes.append(f"kept {names}; to write them from that agent, run `devkit agents export {key} --to HOST`")
        else:
            remove_exported_files(exported)
            notes.append(f"removed its exports: {names}")
    return DeleteResult(key, scope, notes)


def manage_custom_agents(
    action: Literal["list", "get", "put", "delete"],
    key: str | None = None,
    scope: Scope | None = None,
    agent: dict[str, Any] | None = None,
    *,
    cwd: OptionalPath = None,
) -> Result:
    """List, get, put (create or wholly replace) or delete saved custom agents. List first: it also gives the MCP
    server ids. `key` is lowercase letters, digits and hyphens. `scope` is personal (default) or workspace.
    For put, `agent` holds every field: label (24 characters at most), description (one line, 119 at most),
    instructions (Markdown), and optionally color (#rrggbb), model (provider/model), serverOnly (no files or shell),
    mcpServers (ids), draft, and tools: "all", {"add": [], "exclude": []} or an exact list of names.
    """
    if action == "list":
        return list_agents(cwd=cwd)
    if action not in ("get", "put", "delete"):
        raise AgentValidationError({"action": "must be list, get, put or delete"})
    if key is None:
        raise AgentValidationError({"key": f"is needed for {action}"})
    if action != "put":
        return get_agent(key, scope, cwd=cwd) if action == "get" else delete_agent(key, scope, cwd=cwd)
    if agent is None:
        raise AgentValidationError({"agent": "is needed for put"})
    return put_agent(key, agent, scope, cwd=cwd)


def _check_scope(scope: Scope | None) -> Scope | None:
    if scope is not None and scope not in SCOPES:
        raise AgentValidationError({"scope": "must be personal or workspace"})
    return scope


def _format_placeholders(placeholders: list[str]) -> list[str]:
    return [f"placeholders still to fill: {', '.join(placeholders)}"] if placeholders else []
