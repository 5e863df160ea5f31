"""Reading, searching and editing, inside the checkout only."""

import asyncio
import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pydantic_ai import ToolFailed, ToolReturnPart
from pydantic_ai_harness import FileSystem
from pydantic_ai_harness.file_system import FileSystemToolset

from devkit.agents.engine import patch, search
from devkit.agents.engine.mask_restoration import MaskRestorer
from devkit.agents.engine.toolset import ToolRunContext, TurnContext
from devkit.core.masking.masker import MASK

# The model sees these masked or not at all, so writing them back would lose what they hold.
_PROTECTED_PATTERNS = (".git", ".git/*", "*/.git", "*/.git/*", ".env", "*/.env", "*.env.local", "*.env.*.local")
# These configure what devkit runs and what agents may do, so write access to them is equivalent to a shell.
_SHELL_EQUIVALENT_PATTERNS = (".amp/*", ".agents/*", ".claude/*", ".mcp.json", "devkit.toml", "procfile*")


def _create_file_toolset() -> FileSystemToolset[TurnContext]:
    """It caches its root, which is the same for all threads of a worker."""
    toolset = FileSystem[TurnContext](read_only_patterns=[], content_hashes=False, max_image_side=2000).get_toolset()
    assert isinstance(toolset, FileSystemToolset)
    return toolset


_FILES = _create_file_toolset()


def _resolve_in_checkout(turn: TurnContext, path: str) -> Path:
    """`path` with symlinks resolved, relative to the checkout's root."""
    root = turn.environment.checkout.root
    if not (resolved := (root / path).resolve()).is_relative_to(root):
        raise ToolFailed(f"{path} is outside the checkout")
    return resolved.relative_to(root)


def resolve_writable_path(turn: TurnContext, path: str) -> Path:
    relative = _resolve_in_checkout(turn, path)
    protected = (
        _PROTECTED_PATTERNS
        if turn.spec.limits.allows_tool("shell_command")
        else _PROTECTED_PATTERNS + _SHELL_EQUIVALENT_PATTERNS
    )
    if any(fnmatchcase(str(relative).lower(), pattern) for pattern in protected):
        raise ToolFailed(f"{path} is closed to the editing tools; say what should change in it instead")
    return turn.environment.checkout.root / relative


async def read(ctx: ToolRunContext, path: str, offset: int = 1, limit: int | None = None) -> Any:
    """Read a text file or an image of the checkout, from line `offset`, or list a directory."""
    if (ctx.deps.environment.checkout.root / path).is_dir():
        return await _FILES.list_directory(path, workspace=ctx.workspace)
    return await _FILES.read_file(path, offset=offset, limit=limit, workspace=ctx.workspace)


async def finder(ctx: ToolRunContext, query: str = "", path: str = ".", glob: str | None = None) -> str:
    """Find the lines under `path` that match the regular expression `query`. With no query, list the files.

    `glob` narrows the files, as in `*.{ts,tsx}`. What git ignores is skipped, unless `path` is ignored itself.
    """
    environment = ctx.deps.environment
    return await asyncio.to_thread(
        search.search_files,
        environment.checkout.root,
        environment.env,
        query,
        _resolve_in_checkout(ctx.deps, path),
        glob,
    )


async def create_file(ctx: ToolRunContext, path: str, content: str) -> str:
    """Create a file, or replace all of one."""
    (resolved := resolve_writable_path(ctx.deps, path)).parent.mkdir(parents=True, exist_ok=True)
    data = resolved.read_bytes() if resolved.is_file() else b""
    original, restorer = data.decode(errors="replace"), _build_restorer(ctx)
    content = _match_line_endings(content, data)
    if original.startswith("\ufeff"):
        content = "\ufeff" + content.removeprefix("\ufeff")
    content = restorer.restore(original, content, path)
    if data and content.replace("\r\n", "\n") == original.replace("\r\n", "\n"):
        return f"{path} already has this content."  # bytes that are not UTF-8, and mixed line endings, stay
    return await _FILES.write_file(path, content, workspace=ctx.workspace)


async def edit_file(ctx: ToolRunContext, path: str, old_str: str, new_str: str) -> str:
    """Replace `old_str`, which must occur exactly once in the file."""
    data = resolved.read_bytes() if (resolved := resolve_writable_path(ctx.deps, path)).is_file() else b""
    old_str, new_str = (_match_line_endings(text, data) for text in (old_str, new_str))
    if MASK in old_str + new_str:
        original, restorer = data.decode(errors="replace"), _build_restorer(ctx)
        base = original if old_str in original else restorer.mask(original)
        if old_str and base.count(old_str) == 1:
            old_str, new_str = original, restorer.restore(original, base.replace(old_str, new_str), path)
    return await _FILES.edit_file(path, old_str, new_str, workspace=ctx.workspace)


def _match_line_endings(text: str, data: bytes) -> str:
    """`text` with CRLF if every line of `data` ends in it: a model does not see line endings."""
    return re.sub(r"\r?\n", "\r\n", text) if 0 < data.count(b"\r\n") == data.count(b"\n") else text


def _build_restorer(ctx: ToolRunContext) -> MaskRestorer:
    parts = (part for message in ctx.messages for part in message.parts if isinstance(part, ToolReturnPart))
    results = [text for part in parts if isinstance(text := part.content, str) and MASK in text]
    return MaskRestorer(ctx.deps.transcript.secrets.mask, "\n".join([*results, *ctx.deps.masked_results]))


async def apply_patch(ctx: ToolRunContext, patch_text: str) -> str:
    """Add, update, move or delete files. Either all of the patch applies or none of it. The format:

    *** Begin Patch
    *** Add File: new.txt
    +a line
    *** Update File: app.py
    *** Move to: main.py
    @@ def run():
     a line that stays
    -a line that goes
    +a line that comes
    *** Delete File: old.txt
    *** End Patch
    """
    return await asyncio.to_thread(
        patch.apply_patch, patch_text, lambda path: resolve_writable_path(ctx.deps, path), _build_restorer(ctx)
    )
