"""Exports saved agents to other coding agents' formats. An export may reduce an agent's access, never extend it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from devkit.agents.definitions.agent_repository import AgentRepository, SavedAgent
from devkit.agents.definitions.exported_files import (
    EXPORT_PATHS,
    find_exported_files,
    has_export_marker,
    remove_exported_files,
)
from devkit.agents.export.access import AgentAccess, ExportRefusedError
from devkit.agents.export.hosts import RENDERERS
from devkit.core import storage
from devkit.core.context import OptionalPath
from devkit.core.errors import UsageError, find_closest_match
from devkit.core.result import Result
from devkit.project import Checkout


class ExportedAgent(msgspec.Struct):
    key: str
    files: list[str]
    notes: list[str]


class ExportResult(Result):
    host: str
    exported: list[ExportedAgent]
    notes: list[str]

    def text(self) -> str:
        lines = []
        for agent in self.exported:
            lines += [f"exported {agent.key}: {', '.join(agent.files)}", *(f"  {note}" for note in agent.notes)]
        return "\n".join(lines + self.notes) or "there is no finished agent to export; `devkit agents list` shows why"


def export_agents(to: str, keys: Sequence[str] = (), *, force: bool = False, cwd: OptionalPath = None) -> ExportResult:
    """Export `keys`, or all finished agents, to the host `to`. If some are refused, the others are still written."""
    if to not in RENDERERS:
        closest = find_closest_match(to, RENDERERS)
        raise UsageError("bad-usage", f"{to!r} is not a host; the closest is {closest!r}", "devkit agents export -h")
    checkout = Checkout.discover(cwd)
    repository, result = AgentRepository(checkout), ExportResult(to, [], [])
    agents, refusals = ([repository.get(key) for key in keys], []) if keys else repository.list_all()
    agents_by_key = {saved.key: saved for saved in reversed(agents)}
    for key, saved in sorted(agents_by_key.items()):
        try:
            if not saved.definition.draft:
                result.exported.append(_export_agent(checkout, to, saved, force))
            elif keys:
                refusals.append(f"{key}: it is a draft; clear `draft` first{_remove_stale_export(checkout, to, key)}")
            else:
                result.notes.append(f"skipped {key}: it is a draft{_remove_stale_export(checkout, to, key)}")
        except ExportRefusedError as error:
            refusals.append(f"{key}: {error}")
    if refusals:
        raise _create_refusal_error(refusals, result)
    if not keys:
        result.notes += _describe_orphaned_exports(checkout, to, agents_by_key)
    return result


def _describe_orphaned_exports(checkout: Checkout, host: str, keys: Iterable[str]) -> list[str]:
    """Return a note on each export of an agent not in `keys`. It may be a teammate's, so it is not deleted."""
    expected = {path for key in keys for path in find_exported_files(checkout, key, [host])}
    return [
        f"{checkout.format_path(path)} is from an agent that is not saved here; delete it if unwanted"
        for path in sorted(set(find_exported_files(checkout, "*", [host])) - expected)
    ]


def _create_refusal_error(refusals: list[str], result: ExportResult) -> UsageError:
    lines = [f"not exported to {result.host}:", *(f"  {refusal}" for refusal in refusals)]
    if result.exported:
        lines.append(result.text())
    return UsageError(
        "export-refused",
        "\n".join(lines),
        "change that agent, or run it with `devkit agents run KEY`, which enforces every limit",
        {"refused": refusals, "exported": msgspec.to_builtins(result.exported)},
    )


def _export_agent(checkout: Checkout, host: str, saved: SavedAgent, force: bool) -> ExportedAgent:
    paths = [checkout.root / pattern.format(key=saved.key) for pattern in EXPORT_PATHS[host]]
    if not all(path.resolve().is_relative_to(checkout.root) for path in paths):
        raise ExportRefusedError(f"{checkout.format_path(paths[0])} leads out of the checkout through a link")
    access = AgentAccess(checkout, saved)
    try:
        texts = RENDERERS[host](access)
    except ExportRefusedError as error:
        raise ExportRefusedError(f"{error}{_remove_stale_export(checkout, host, saved.key)}") from None
    if not (has_export_marker(paths[0]) or force) and (
        conflicts := [path for path, text in zip(paths, texts, strict=True) if _has_other_content(path, text)]
    ):
        raise ExportRefusedError(f"{checkout.format_path(conflicts[0])} was not written by devkit; --force replaces it")
    for path, text in zip(paths, texts, strict=True):
        storage.write_atomically(path, text.encode(), 0o644)
    return ExportedAgent(saved.key, [checkout.format_path(path) for path in paths], access.notes)


def _remove_stale_export(checkout: Checkout, host: str, key: str) -> str:
    """Remove any earlier export of `key` to `host`. Returns a clause that reports the removal, if there was one."""
    remove_exported_files(files := find_exported_files(checkout, key, [host]))
    return "; its earlier export, which may allow more, was removed" if files else ""


def _has_other_content(path: Path, text: str) -> bool:
    return path.exists() and path.read_bytes() != text.encode()
