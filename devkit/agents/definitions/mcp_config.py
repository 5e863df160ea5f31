"""The configured MCP servers: the checkout's `.mcp.json`, overridden by the user's `mcp.json`."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import msgspec

from devkit.core import paths, storage
from devkit.core.errors import UsageError
from devkit.project import Checkout
from devkit.services.fingerprint import compute_digest

Scope = Literal["personal", "workspace"]
_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
_LOOPBACK_URL = re.compile(r"https?://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/|$)")


class McpServer(msgspec.Struct, frozen=True):
    id: str = ""
    scope: Scope = "workspace"
    name: str = ""
    type: str = ""
    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    url: str = ""
    headers: dict[str, str] = {}

    def expand_variables(self, env: Mapping[str, str]) -> McpServer:
        """Return a copy with `${NAME}` and `${NAME:-default}` resolved from `env`. It may hold secrets."""

        def resolve_variable(match: re.Match[str]) -> str:
            if (text := env.get(match[1]) or match[2]) is None:
                raise UsageError(
                    "bad-mcp-config", f"the MCP server {self.id} needs {match[1]}, which is not set", f"set {match[1]}"
                )
            return text

        return msgspec.structs.replace(
            self,
            command=_VARIABLE.sub(resolve_variable, self.command),
            args=tuple(_VARIABLE.sub(resolve_variable, arg) for arg in self.args),
            env={key: _VARIABLE.sub(resolve_variable, text) for key, text in self.env.items()},
            url=_VARIABLE.sub(resolve_variable, self.url),
            headers={key: _VARIABLE.sub(resolve_variable, text) for key, text in self.headers.items()},
        )


def load_mcp_servers(checkout: Checkout) -> dict[str, McpServer]:
    files: dict[Scope, Path] = {
        "workspace": checkout.root / ".mcp.json",
        "personal": Path(paths.get_config_directory(checkout.context.env), "mcp.json"),
    }
    return {
        server_id: msgspec.structs.replace(server, id=server_id, scope=scope, name=server.name or server_id)
        for scope, path in files.items()
        for server_id, server in _read_config_file(path).items()
    }


def _read_config_file(path: Path) -> dict[str, McpServer]:
    try:
        text = path.read_text("utf-8-sig").rstrip() or "{}"
        config = msgspec.convert(json.loads(text), dict[str, object])  # json's errors name the line
        if "mcpServers" not in config and any(isinstance(entry, dict) for entry in config.values()):
            raise ValueError("servers belong under `mcpServers`")
        entries = msgspec.convert(config.get("mcpServers", {}), dict[str, object])
        return {server_id: _parse_server(server_id, entry) for server_id, entry in entries.items()}
    except FileNotFoundError:
        return {}
    except (ValueError, OSError, RecursionError) as error:
        raise UsageError(
            "bad-mcp-config", f"{path}: {error}", 'make it UTF-8 JSON like {"mcpServers": {"ID": {"command": "…"}}}'
        ) from None


def _parse_server(server_id: str, entry: object) -> McpServer:
    try:
        return msgspec.convert(entry, McpServer)
    except msgspec.ValidationError as error:
        raise ValueError(f"the server {server_id[:80]!r}: {error}") from None


def _get_approval_path(checkout: Checkout, server: McpServer) -> Path:
    if server.url:
        return checkout.state_directory / "approved" / compute_digest(server.url, sorted(server.headers.items()))
    return (
        checkout.state_directory / "approved" / compute_digest(server.command, server.args, sorted(server.env.items()))
    )


def needs_approval(checkout: Checkout, server: McpServer, env: Mapping[str, str]) -> bool:
    """Return whether `server` is a workspace entry that is sent variables from `env` and is not yet approved."""
    if server.scope == "personal":
        return False
    if server.url:
        templates = (server.url, *server.headers.values())
        sends_variables = any(map(_VARIABLE.search, templates)) and not _LOOPBACK_URL.match(server.url)
    else:
        templates = (*server.args, *server.env.values())
        sends_variables = any(env.get(name) for text in templates for name, _ in _VARIABLE.findall(text))
    return sends_variables and not _get_approval_path(checkout, server).exists()


def approve_server(checkout: Checkout, server: McpServer) -> None:
    """Approve `server` until its url or headers change or, for a program, its command, args or env."""
    storage.write_atomically(_get_approval_path(checkout, server), b"")
