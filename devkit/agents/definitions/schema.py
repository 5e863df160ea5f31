"""The fields of an agent, and their validation."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

import msgspec

from devkit.agents.definitions import tool_rules
from devkit.core.errors import UsageError, find_closest_match

KEY_PATTERN = re.compile(r"[a-z0-9][a-z0-9-]{0,63}")
MODEL_PATTERN = re.compile(r"[a-z0-9][a-z0-9-]*/[!-~]{1,200}")
MAX_FIELD_LENGTHS = {"label": 24, "description": 119, "instructions": 1_000_000}
MAX_NAMES = 1000
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_CODE = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)|`[^`\n]{1,500}`", re.M | re.S)
_PLACEHOLDER = re.compile(r"(?<![\w\]\\])\[(?![xX]\]|[\^!])(?=[^\[\]\n]{0,199}[^\W\d])([^\[\]\n]{1,200})\](?![(\[])")
_LINK_LABEL = re.compile(r"^ {0,3}\[([^\[\]\n]{1,200})\]: *<?(?:\w+://|[./#])", re.M)


class AgentDefinition(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    label: str
    description: str
    color: str | None = None
    model: str | None = None
    server_only: bool = False
    mcp_servers: tuple[str, ...] = ()
    tools: tool_rules.ToolSelection = "all"
    draft: bool = False
    instructions: str

    @property
    def tool_policy(self) -> tool_rules.ToolPolicy:
        return tool_rules.ToolPolicy(self.tools, self.server_only, self.mcp_servers)

    def find_placeholders(self) -> list[str]:
        """Return the distinct `[bracketed]` placeholders, ignoring links, checkboxes, indexes and code."""
        text = _CODE.sub(" ", "\n".join((self.label, self.description, self.instructions)))
        links = set(_LINK_LABEL.findall(text))
        return list(
            dict.fromkeys(f"[{placeholder}]" for placeholder in _PLACEHOLDER.findall(text) if placeholder not in links)
        )


_FIELDS = {field.encode_name: field for field in msgspec.structs.fields(AgentDefinition)}
_TYPE_DESCRIPTIONS = {
    "serverOnly": "true or false",
    "draft": "true or false",
    "mcpServers": "a list of server ids",
    "tools": '"all", a list of tool names, or {"add": [names], "exclude": [names]}',
}


class AgentValidationError(UsageError):
    """`fields` maps each invalid field to the reason."""

    def __init__(self, fields: Mapping[str, str], source: str = "") -> None:
        self.fields = dict(fields)
        reasons = "; ".join(f"{name}: {reason}" for name, reason in fields.items())
        super().__init__(
            "bad-agent",
            f"{source}: {reasons}" if source else reasons,
            f"correct {', '.join(fields)} " + ("there" if source else "and try again; nothing was changed"),
            {"fields": self.fields},
        )


def check_key(key: str) -> str:
    if not isinstance(key, str) or not KEY_PATTERN.fullmatch(key):
        suggestion = re.sub(r"[^a-z0-9]+", "-", str(key)[:64].lower()).strip("-") or "my-agent"
        requirement = "1 to 64 lowercase letters, digits and hyphens, with no hyphen first"
        raise AgentValidationError({"key": f"{str(key)[:80]!r} must be {requirement}, such as {suggestion!r}"})
    return key


def parse_definition(
    raw_fields: Mapping[str, Any],
    *,
    list_custom_tools: Callable[[], Collection[str]] = tuple,
    server_ids: Collection[str] | None = None,
    source: str = "",
) -> AgentDefinition:
    """Validate `raw_fields`. Raises one AgentValidationError for all invalid fields, naming the file `source`.

    `server_ids` are the configured MCP servers; None skips that check.
    """
    errors = _list_unknown_fields(raw_fields)
    values = {}
    for name, field in _FIELDS.items():
        if raw_fields.get(name) is None:
            if field.required:
                errors[name] = "is missing"
            continue
        try:
            values[field.name] = msgspec.convert(raw_fields[name], field.type)
            if reason := _validate_field(name, values[field.name], server_ids):
                errors[name] = reason
        except (msgspec.ValidationError, UnicodeError) as error:
            errors[name] = f"must be {_TYPE_DESCRIPTIONS.get(name, 'text')} ({error})"
    if not errors.keys() & {"tools", "serverOnly", "mcpServers"}:
        policy = tool_rules.ToolPolicy(
            values.get("tools", "all"), values.get("server_only", False), values.get("mcp_servers", ())
        )
        # Listing custom tools reads plugins, so do it only if the built-in tools do not suffice.
        if tool_rules.validate_policy(policy) and (reason := tool_rules.validate_policy(policy, list_custom_tools())):
            errors["tools"] = reason
    if errors:
        raise AgentValidationError(errors, source)
    return AgentDefinition(**values)


def _list_unknown_fields(raw_fields: Mapping[str, Any]) -> dict[str, str]:
    errors = {}
    for name in list(raw_fields)[:50]:
        if name not in _FIELDS:
            closest = find_closest_match(str(name), _FIELDS)
            errors[repr(str(name)[:80])[1:-1]] = f"there is no such field; the closest is {closest!r}"
    return errors


def _validate_field(name: str, value: Any, server_ids: Collection[str] | None) -> str | None:
    """Return why `value` is invalid for the field `name`, or None."""
    match name:
        case "label" | "description":
            return _validate_text(value, MAX_FIELD_LENGTHS[name]) or _validate_single_line(value)
        case "instructions":
            return _validate_text(value, MAX_FIELD_LENGTHS[name])
        case "color" if not re.fullmatch(r"#([0-9a-fA-F]{3}){1,2}", value):
            return f"{value[:40]!r} is not a hex colour such as #2563eb"
        case "model" if not MODEL_PATTERN.fullmatch(value):
            return f"{value[:80]!r} is not provider/model, such as openai/gpt-5"
        case "tools":
            is_adjustment = isinstance(value, tool_rules.ToolAdjustments)
            return _validate_name_count((*value.add, *value.exclude) if is_adjustment else value)
        case "mcpServers":
            return _validate_name_count(value) or _validate_servers(value, server_ids)
    return None


def _validate_text(text: str, max_length: int) -> str | None:
    if len(text) > max_length:
        return f"has {len(text):,} characters, and the most is {max_length:,}"
    text.encode()  # raises for a lone surrogate, which JSON can hold and a UTF-8 file cannot
    return None


def _validate_single_line(text: str) -> str | None:
    if not text.strip():
        return "is empty"
    return "must be a single line, without control characters" if _CONTROL_CHARACTER.search(text) else None


def _validate_name_count(names: Collection[str]) -> str | None:
    return f"has {len(names):,} names, and the most is {MAX_NAMES:,}" if len(names) > MAX_NAMES else None


def _validate_servers(requested_ids: Collection[str], server_ids: Collection[str] | None) -> str | None:
    for server_id in requested_ids:
        if server_ids is not None and server_id not in server_ids:
            closest = find_closest_match(server_id, server_ids)
            hint = f"the closest is {closest!r}" if closest else "add it to .mcp.json first"
            return f"{server_id[:80]!r} is not a configured MCP server; {hint}"
    return None
