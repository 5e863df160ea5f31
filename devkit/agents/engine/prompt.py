"""The system prompt: ours, then the agent's instructions, then a note on its MCP servers."""

import asyncio
import time
from pathlib import Path

from pydantic_ai.workspaces import LocalWorkspaceBackend
from pydantic_ai_harness import Skills

from devkit.agents.engine.toolset import TurnContext

BASE_PROMPT = Path(__file__).with_name("base-prompt.md").read_text("utf-8").strip()
_MAX_GUIDE_LENGTH = 32_000
_skill_list_cache: dict[Path, tuple[float, asyncio.Task[str]]] = {}


async def build_system_prompt(turn: TurnContext, server_notes: list[str]) -> str:
    root = turn.environment.checkout.root
    context_lines = [f"Today is {time.strftime('%A %Y-%m-%d')}. This is thread {turn.thread_id}."]
    if turn.parent_id:
        context_lines.append(f"Its parent is thread {turn.parent_id}.")
    if turn.workspace:
        context_lines.append(f"You work in the checkout {root}.")
    parts = [BASE_PROMPT, " ".join(context_lines)]
    if turn.tools.keys() & {"Read", "shell_command"}:  # an agent that may not read files is not shown any
        parts += [turn.transcript.secrets.mask(_read_project_guide(root)), await _get_skill_list(root)]
    parts.append(turn.spec.agent.definition.instructions)
    if server_notes:
        search = ""
        if turn.hidden_tools:
            search = "MCP tools are not listed up front: find them with tool_search, then call them. "
        advice = "If a server that you need is missing or fails, say so, and do not make up what it would have said."
        parts.append("\n".join(["## MCP servers", search + advice, *(f"- {note}" for note in server_notes)]))
    return "\n\n".join(filter(None, parts))


def _read_project_guide(root: Path) -> str:
    for path in (root / "AGENTS.md", root / "CLAUDE.md"):
        if path.is_file() and path.resolve().is_relative_to(root):
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                text = file.read(_MAX_GUIDE_LENGTH)
                rest = "\n(Read the file for the rest.)" if file.read(1) else ""
            return f"## The project's {path.name}\n\n{text}{rest}"
    return ""


async def _get_skill_list(root: Path) -> str:
    """Skills are listed by path, so that reading one needs no tool beyond the agent's own."""
    directories = [directory for directory in (".agents/skills", ".claude/skills") if (root / directory).is_dir()]
    if not directories:
        return ""
    now = time.monotonic()
    if root not in _skill_list_cache or now > _skill_list_cache[root][0] + 5:
        _skill_list_cache[root] = (
            now,
            asyncio.create_task(_read_skills(root, directories)),
        )  # shared by concurrent turns
    return await asyncio.shield(_skill_list_cache[root][1])


async def _read_skills(root: Path, directories: list[str]) -> str:
    catalog = await Skills[None](directories, duplicate_names="keep_first").load(LocalWorkspaceBackend(root))
    lines = [f"- {skill.path}: {skill.description}" for skill in catalog.skills if skill.model_invocable]
    return "\n".join(["## Skills", "Read a skill's file before work that it covers.", *lines]) if lines else ""
