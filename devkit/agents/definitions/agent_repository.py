"""Saved agents on disk.

An agent is two files, which one rename cannot replace. `put` therefore writes an undo record first and removes it last.
A reader that finds a record while holding the lock rolls the interrupted write back.
"""

import ast
import contextlib
import shutil
import tempfile
import tomllib
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
lazy import tomlkit

from devkit.agents.definitions.mcp_config import Scope, load_mcp_servers
from devkit.agents.definitions.schema import (
    KEY_PATTERN,
    AgentDefinition,
    AgentValidationError,
    check_key,
    parse_definition,
)
from devkit.agents.definitions.tool_rules import TOOL_NAME_PATTERN
from devkit.core import paths, storage
from devkit.core.errors import DevkitError, UsageError, find_closest_match
from devkit.project import Checkout

SCOPES: tuple[Scope, ...] = ("personal", "workspace")
SETTINGS_FILE, INSTRUCTIONS_FILE, UNDO_FILE = "agent.toml", "instructions.md", ".undo.json"
FORMAT_VERSION = 1


class SavedAgent(msgspec.Struct, frozen=True):
    key: str
    scope: Scope
    directory: Path
    fields: dict[str, Any]  # as submitted: an absent field stays absent
    definition: AgentDefinition


class _UndoRecord(storage.VersionedStruct):
    files: dict[str, tuple[bytes | None, bytes]]  # by file name: the old and the new content


class AgentRepository:
    """The personal and workspace agents that `checkout` can use."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self.directories: dict[Scope, Path] = {
            "personal": Path(paths.get_config_directory(checkout.context.env), "agents"),
            "workspace": checkout.root / ".amp/agents",
        }

    def list_scopes(self, key: str) -> list[Scope]:
        """Return the scopes that have `key`, in order of precedence."""
        with self._acquire_lock():
            return [scope for scope in SCOPES if self._has_agent(scope, check_key(key))]

    def get(self, key: str, scope: Scope | None = None) -> SavedAgent:
        with self._acquire_lock():
            return self._read_agent(self._find_scope(key, scope), key)

    def list_all(self) -> tuple[list[SavedAgent], list[str]]:
        """Return all agents, sorted by key and then precedence, and an error message for each unreadable one."""
        agents, problems = [], []
        with self._acquire_lock():
            for key, scope in self._list_keys():
                try:
                    if self._has_agent(scope, key):
                        agents.append(self._read_agent(scope, check_key(key)))
                except (DevkitError, OSError) as error:
                    problems.append(f"{key} ({scope}): {getattr(error, 'message', error)}")
        return agents, problems

    def put(self, key: str, scope: Scope, raw_fields: Mapping[str, Any]) -> SavedAgent:
        directory = self._get_directory(scope, check_key(key))
        if directory.is_symlink():
            raise AgentValidationError(
                {"key": f"{directory} is a link to another directory, and devkit does not write through it"}
            )
        if raw_fields.get("key", key) != key:
            raise AgentValidationError(
                {"key": f"the object says {str(raw_fields['key'])[:80]!r}, but it is being saved as {key!r}"}
            )
        fields = {name: value for name, value in raw_fields.items() if name != "key"}
        servers = load_mcp_servers(self.checkout) if fields.get("mcpServers") else None
        definition = parse_definition(
            fields, list_custom_tools=lambda: self._list_custom_tools(directory), server_ids=servers
        )
        fields = {
            name: value for name, value in msgspec.to_builtins(definition).items() if raw_fields.get(name) is not None
        }
        settings = {"version": FORMAT_VERSION} | {
            name: value for name, value in fields.items() if name != "instructions"
        }
        text = definition.instructions
        files = {
            # Reading strips one byte order mark, so text that starts with one needs a second.
            INSTRUCTIONS_FILE: text.encode("utf-8-sig" if text.startswith("\ufeff") else "utf-8"),
            SETTINGS_FILE: tomlkit.dumps(settings).encode(),
        }
        with self._acquire_lock():
            _roll_back(directory)
            undo_record = _UndoRecord(
                {name: (_read_regular_file(directory / name), data) for name, data in files.items()}
            )
            try:
                storage.write_atomically(directory / UNDO_FILE, msgspec.json.encode(undo_record), 0o644, durable=True)
                for name, data in files.items():
                    storage.write_atomically(directory / name, data, 0o644, durable=True)
                (directory / UNDO_FILE).unlink()
            finally:
                _roll_back(directory)
        return SavedAgent(key, scope, directory, fields, definition)

    def delete(self, key: str, scope: Scope | None = None) -> tuple[Scope, Path | None]:
        """Delete `key`. Returns its scope, and the backup directory if it had user-written files."""
        with self._acquire_lock():
            scope = self._find_scope(key, scope)
            directory, backup_directory = self._get_directory(scope, key), None
            if directory.is_symlink():
                directory.unlink()
                return scope, None
            if any(
                path.name not in (SETTINGS_FILE, INSTRUCTIONS_FILE) and path.name[0] != "."
                for path in directory.iterdir()
            ):
                backup_root = storage.make_private_directory(
                    Path(paths.get_state_directory(self.checkout.context.env), "deleted-agents")
                )
                backup_directory = Path(tempfile.mkdtemp(prefix=f"{key}-", dir=backup_root))
                shutil.copytree(directory, backup_directory, symlinks=True, dirs_exist_ok=True)
            (directory / SETTINGS_FILE).unlink()
            shutil.rmtree(directory)
        return scope, backup_directory

    def _acquire_lock(self) -> contextlib.AbstractContextManager[None]:
        return storage.lock_file(Path(paths.get_state_directory(self.checkout.context.env), "agents.lock"), 30)

    def _list_keys(self) -> list[tuple[str, Scope]]:
        return sorted(
            (path.name, scope) for scope, directory in self.directories.items() for path in directory.glob("[!.]*/")
        )

    def _get_directory(self, scope: Scope, key: str) -> Path:
        return self._check_inside_checkout(scope, self.directories[scope] / key)

    def _check_inside_checkout(self, scope: Scope, path: Path) -> Path:
        """Return `path`. A cloned repository's symlinks must not make devkit read or replace files outside it."""
        if scope == "workspace" and not path.resolve().is_relative_to(self.checkout.root):
            raise AgentValidationError(
                {"key": f"{self.checkout.format_path(path)} leads out of the checkout through a link"}
            )
        return path

    def _has_agent(self, scope: Scope, key: str) -> bool:
        if (self.directories[scope] / key / UNDO_FILE).exists():
            _roll_back(self._get_directory(scope, key))
        return (self.directories[scope] / key / SETTINGS_FILE).exists()

    def _find_scope(self, key: str, scope: Scope | None) -> Scope:
        for candidate in [scope] if scope else SCOPES:
            if self._has_agent(candidate, check_key(key)):
                return candidate
        raise create_unknown_agent_error(
            key, [name for name, key_scope in self._list_keys() if scope in (None, key_scope) and name != key], scope
        )

    def _read_agent(self, scope: Scope, key: str) -> SavedAgent:
        directory = self._get_directory(scope, key)
        path = directory / SETTINGS_FILE
        try:
            fields = tomllib.loads(self._read_text(scope, path))
            if fields.pop("version", FORMAT_VERSION) != FORMAT_VERSION:
                raise AgentValidationError(
                    {"version": f"must be the number {FORMAT_VERSION}; a higher one needs a newer devkit"}, str(path)
                )
            if "instructions" in fields:
                raise AgentValidationError(
                    {"instructions": f"belong in {INSTRUCTIONS_FILE}, beside this file"}, str(path)
                )
            path = directory / INSTRUCTIONS_FILE
            fields["instructions"] = self._read_text(scope, path)
        except (tomllib.TOMLDecodeError, UnicodeError, FileNotFoundError) as error:
            raise UsageError(
                "bad-agent", f"{path}: {error}", f"correct that file (UTF-8), or replace it: devkit agents put {key}"
            ) from None
        definition = parse_definition(
            fields, list_custom_tools=lambda: self._list_custom_tools(directory), source=str(directory / SETTINGS_FILE)
        )
        return SavedAgent(key, scope, directory, fields, definition)

    def _read_text(self, scope: Scope, path: Path) -> str:
        return (
            (self._check_inside_checkout(scope, path) if path.is_symlink() else path).read_bytes().decode("utf-8-sig")
        )

    def _list_custom_tools(self, directory: Path) -> list[str]:
        return [path.stem for path in list_python_files(directory / "tools")] + self._plugin_tools

    @cached_property
    def _plugin_tools(self) -> list[str]:
        return list_plugin_tool_names(self.checkout)


def create_unknown_agent_error(key: str, known_keys: list[str], scope: Scope | None = None) -> UsageError:
    closest = find_closest_match(key, filter(KEY_PATTERN.fullmatch, known_keys))
    return UsageError(
        "unknown-agent",
        f"there is no {f'{scope} ' if scope else ''}agent {key!r}"
        + (f"; the closest is {closest!r}" if closest else ""),
        "devkit agents list",
    )


def list_python_files(directory: Path) -> list[Path]:
    return sorted(directory.glob("[!._]*.py"))


def list_plugin_files(checkout: Checkout) -> list[Path]:
    return list_python_files(checkout.root / ".amp/plugins")


def list_plugin_tool_names(checkout: Checkout) -> list[str]:
    return [name for path in list_plugin_files(checkout) for name in _parse_tool_names(path)]


def _parse_tool_names(plugin: Path) -> list[str]:
    """Return the tool names in the source of `plugin`. Saving and listing must not run it."""
    try:
        nodes = list(ast.walk(ast.parse(plugin.read_bytes())))
    except SyntaxError, ValueError, OSError:
        return []
    names: list[ast.AST] = [
        name
        for node in nodes
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("register_tool")
        for name in [*node.args[:1], *(keyword.value for keyword in node.keywords if keyword.arg in ("name", None))]
    ]
    if not all(isinstance(name, ast.Constant) for name in names):
        names = nodes  # a name is computed, so it may be any string or function in the file
    candidates = [node.value for node in names if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    candidates += [node.name for node in names if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    return list(filter(TOOL_NAME_PATTERN.fullmatch, candidates))


def _read_regular_file(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() and not path.is_symlink() else None


def _roll_back(directory: Path) -> None:
    if undo_record := storage.load_struct(directory / UNDO_FILE, _UndoRecord):
        for name in undo_record.files.keys() & {SETTINGS_FILE, INSTRUCTIONS_FILE}:
            old_content, new_content = undo_record.files[name]
            if _read_regular_file(directory / name) != new_content:  # not yet replaced, or edited since
                continue
            if old_content is None:
                (directory / name).unlink()
            else:
                storage.write_atomically(directory / name, old_content, 0o644, durable=True)
        for temporary_file in [*directory.glob(".draft-*"), directory / UNDO_FILE]:
            temporary_file.unlink()
