"""Converts an agent to form fields, and saves the changed ones.

Only changed fields are sent, and they are merged into the agent as it is saved now. The user and the builder agent can
therefore edit different fields concurrently.
"""

import re
import threading
import unicodedata
from collections.abc import Mapping
from typing import Any

import msgspec

from devkit.agents.definitions import tool_rules
from devkit.agents.definitions.agent_repository import (
    INSTRUCTIONS_FILE,
    SCOPES,
    SETTINGS_FILE,
    AgentRepository,
    SavedAgent,
)
from devkit.agents.definitions.mcp_config import Scope
from devkit.agents.definitions.schema import AgentDefinition, AgentValidationError, check_key, parse_definition
from devkit.core.errors import UsageError

_TOOL_FIELDS = ("toolSet", "add", "exclude", "only")
_EMPTY_DEFINITION = AgentDefinition(label="", description="", instructions="")
_save_lock = threading.Lock()


class EditRequest(msgspec.Struct):
    """`agent` is empty for a new agent. `base_values` has, for each changed field, the saved value that the page
    showed.
    """

    agent: str = ""
    scope: Scope | None = None
    changes: dict[str, str] = {}
    base_values: dict[str, str] = msgspec.field(default_factory=dict, name="seen")
    draft: bool | None = None


def build_form(saved: SavedAgent | None) -> dict[str, str]:
    agent = saved.definition if saved else _EMPTY_DEFINITION
    adjustments = agent.tools if isinstance(agent.tools, tool_rules.ToolAdjustments) else tool_rules.ToolAdjustments()
    return {
        "key": saved.key if saved else "",
        "label": agent.label,
        "color": agent.color or "",
        "description": agent.description,
        "scope": saved.scope if saved else "personal",
        "serverOnly": "yes" if agent.server_only else "no",
        "model": agent.model or "",
        "toolSet": "exact" if isinstance(agent.tools, tuple) else "default",
        "add": ", ".join(adjustments.add),
        "exclude": ", ".join(adjustments.exclude),
        "only": ", ".join(agent.tools) if isinstance(agent.tools, tuple) else "",
        "mcpServers": "\n".join(sorted(agent.mcp_servers)),
        "instructions": re.sub(r"\r\n?", "\n", agent.instructions),  # a textarea normalizes line endings
    }


def save_edit(repository: AgentRepository, edit: EditRequest) -> SavedAgent:
    """Apply `edit`. If any field is invalid, raises AgentValidationError for all of them and writes nothing."""
    with _save_lock:
        existing = repository.get(edit.agent, edit.scope) if edit.agent else None
        saved_form = build_form(existing)
        changes = {name: text for name, text in edit.changes.items() if name in saved_form and text != saved_form[name]}
        if existing and not changes and edit.draft is None:
            return existing
        form = saved_form | changes
        fields = _merge_fields(existing, form, changes) | ({} if edit.draft is None else {"draft": edit.draft or None})
        key = existing.key if existing else form["key"].strip() or derive_key(form["label"])
        errors = _validate_location(repository, existing, key, form["scope"])
        for name in changes.keys() & edit.base_values.keys():
            if edit.base_values[name] != saved_form[name]:
                errors[_get_definition_field(name)] = "was changed elsewhere a moment ago; save again to keep yours"
        if errors:
            raise AgentValidationError(_validate_fields_except_tools(fields) | errors)
        scope: Scope = "workspace" if form["scope"] == "workspace" else "personal"
        saved = repository.put(key, scope, fields)
        if existing and existing.scope != scope:
            repository.delete(key, existing.scope)
        return saved


def derive_key(label: str) -> str:
    ascii_label = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall("[a-z0-9]+", ascii_label))[:64] or "agent"


def _get_definition_field(name: str) -> str:
    return "tools" if name in _TOOL_FIELDS else name


def _merge_fields(existing: SavedAgent | None, form: Mapping[str, str], changes: Mapping[str, str]) -> dict[str, Any]:
    """Return the fields to save. One that is not in `changes` keeps its saved value, or stays absent."""
    add, exclude, only = (form[name].replace(",", " ").split() for name in ("add", "exclude", "only"))
    adjustments = {name: names for name, names in (("add", add), ("exclude", exclude)) if names}
    form_values = {
        "label": form["label"].strip(),
        "description": form["description"].strip(),
        "color": form["color"].strip() or None,
        "model": form["model"].strip() or None,
        "serverOnly": form["serverOnly"] == "yes",
        "mcpServers": list(filter(None, form["mcpServers"].split("\n"))) or None,
        "tools": only if form["toolSet"] == "exact" else adjustments or None,
        "instructions": form["instructions"],
    }
    if existing is None:
        return form_values | {"draft": True}
    return existing.fields | {
        name: form_values[name] for name in form_values.keys() & map(_get_definition_field, changes)
    }


def _validate_location(
    repository: AgentRepository, existing: SavedAgent | None, key: str, scope: str
) -> dict[str, str]:
    try:
        used_scopes = repository.list_scopes(check_key(key))
    except AgentValidationError as error:
        return error.fields
    if scope not in SCOPES:
        return {"scope": "must be personal or workspace"}
    if existing is None:
        return {"key": f"{key!r} is taken by a {used_scopes[0]} agent; choose another"} if used_scopes else {}
    if scope == existing.scope:
        return {}
    if scope in used_scopes:
        return {"scope": f"there is already a {scope} agent {key!r}, which this would replace"}
    if any(path.name not in (SETTINGS_FILE, INSTRUCTIONS_FILE) for path in existing.directory.glob("[!.]*")):
        target = repository.directories["workspace" if scope == "workspace" else "personal"]
        return {"scope": f"this agent has files written by hand; move the directory {existing.directory} into {target}"}
    return {}


def _validate_fields_except_tools(fields: Mapping[str, Any]) -> dict[str, str]:
    """Return the errors in `fields`. `tools` is skipped, because only the repository knows the custom tools."""
    try:
        parse_definition({**fields, "tools": None})
    except AgentValidationError as error:
        return error.fields
    return {}


def find_agent(repository: AgentRepository, key: str, scope: str) -> tuple[SavedAgent | None, UsageError | None]:
    """Return the agent `key`, from the other scope if it is not in `scope`, or the error from loading it."""
    try:
        scopes = repository.list_scopes(key)
        return repository.get(key, next((candidate for candidate in scopes if candidate == scope), None)), None
    except UsageError as error:
        return None, error
