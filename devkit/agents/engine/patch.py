"""Applies a patch in the format that OpenAI's models write. Nothing is written until all of it is known to apply."""

import re
import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from devkit.agents.engine.mask_restoration import MaskRestorer
from devkit.core import storage

_HEADER = re.compile(r"^\*\*\* (Add|Update|Delete) File: *(.+?) *$", re.M)
_patch_lock = threading.Lock()


class PatchError(ValueError):
    pass


def apply_patch(text: str, resolve_path: Callable[[str], Path], restorer: MaskRestorer | None = None) -> str:
    """`resolve_path` returns the real path for a name in the patch, or raises."""
    text = text.replace("\r\n", "\n").strip()
    if not (text.startswith("*** Begin Patch\n") and text.endswith("\n*** End Patch")):
        raise PatchError("a patch begins with `*** Begin Patch` and ends with `*** End Patch`")
    before, *pieces = _HEADER.split(text.removeprefix("*** Begin Patch").removesuffix("*** End Patch"))
    if before.strip() or not pieces:
        raise PatchError("each part begins with `*** Add File:`, `*** Update File:` or `*** Delete File:`")
    changes = list(zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True))
    with _patch_lock:
        plan = _PatchPlan(resolve_path, restorer or MaskRestorer())
        for action, name, body in changes:
            lines = body.strip("\n").split("\n") if body.strip("\n") else []
            if action == "Add":
                plan.add_file(name, lines)
            elif action == "Update":
                plan.update_file(name, lines)
            else:
                plan.delete_file(name)
        plan.write_files()
    return "\n".join(f"{action.lower()} {name}" for action, name, _ in changes)


class _FileState(NamedTuple):
    data: bytes
    mode: int


class _PatchPlan:
    """The state of each changed file after the patch; None for one that is deleted."""

    def __init__(self, resolve_path: Callable[[str], Path], restorer: MaskRestorer) -> None:
        self._resolve_path = resolve_path
        self._restorer = restorer
        self._files: dict[Path, _FileState | None] = {}

    def add_file(self, name: str, lines: list[str]) -> None:
        if self._get_state(name):
            raise PatchError(f"{name} exists; update it, or delete it first")
        if not all(line.startswith("+") or not line for line in lines):
            raise PatchError(f"{name}: each line of a new file begins with +")
        text = self._restorer.restore("", "".join(f"{line[1:]}\n" for line in lines), name)
        self._files[self._resolve_path(name)] = _FileState(text.encode(), 0o666)

    def delete_file(self, name: str) -> None:
        self._get_existing_state(name)
        if (self._resolve_path(str(Path(name).parent)) / Path(name).name).is_symlink():
            raise PatchError(f"{name} is a link, and deleting it would delete the file it points to")
        self._files[self._resolve_path(name)] = None

    def update_file(self, name: str, lines: list[str]) -> None:
        state, target = self._get_existing_state(name), name
        if lines and lines[0].startswith("*** Move to:"):
            self._files[self._resolve_path(name)] = None
            target, lines = lines[0].removeprefix("*** Move to:").strip(), lines[1:]
            if self._get_state(target):
                raise PatchError(f"{target} exists")
        original = state.data.decode(errors="surrogateescape")
        try:
            changed = apply_hunks(original, lines, name)
        except PatchError:  # the patch quotes the file as the model read it
            changed = apply_hunks(self._restorer.mask(original), lines, name)
        changed = self._restorer.restore(original, changed, name)
        self._files[self._resolve_path(target)] = _FileState(changed.encode(errors="surrogateescape"), state.mode)

    def write_files(self) -> None:
        for path, state in self._files.items():
            if state:
                storage.write_atomically(path, state.data, state.mode)
        for path, state in self._files.items():
            if not state:
                path.unlink(missing_ok=True)

    def _get_state(self, name: str) -> _FileState | None:
        if (path := self._resolve_path(name)) in self._files:
            return self._files[path]
        if path.is_dir() or any(parent.is_file() or self._files.get(parent) for parent in path.parents):
            raise PatchError(f"{name}: a directory and a file would have the same name")
        return _FileState(path.read_bytes(), path.stat().st_mode & 0o777) if path.exists() else None

    def _get_existing_state(self, name: str) -> _FileState:
        if state := self._get_state(name):
            return state
        raise PatchError(f"{name} does not exist")


def apply_hunks(text: str, patch: list[str], name: str) -> str:
    """Lines that the patch does not change keep their bytes, line endings included."""
    bom = "\ufeff" if text.startswith("\ufeff") else ""
    newline, lacks_final_newline = "\r\n" if "\r\n" in text else "\n", bool(text) and not text.endswith("\n")
    lines = re.findall(r"[^\n]*\n", text.removeprefix(bom) + (newline if lacks_final_newline else ""))
    result: list[str] = []
    index = 0
    for anchors, hunk, at_end in _parse_hunks(patch, name):
        start = index
        for anchor in anchors:
            start = _find_lines(lines, [anchor], start, name)
        old = [line[1:] for line in hunk if line[0] != "+"]
        if old:
            start = _find_lines(lines, old, max(start, len(lines) - len(old)) if at_end else start, name)
        else:
            start = start + 1 if anchors else len(lines)
        result += lines[index:start]
        index = start
        for line in hunk:
            if line[0] != "-":
                result.append(line[1:] + newline if line[0] == "+" else lines[index])
            if line[0] != "+":
                index += 1
    patched = "".join(result + lines[index:])
    return bom + (patched.removesuffix(newline) if lacks_final_newline else patched)


def _parse_hunks(patch: list[str], name: str) -> list[tuple[list[str], list[str], bool]]:
    hunks: list[tuple[list[str], list[str], bool]] = [([], [], False)]
    for line in patch:
        if line.startswith("@@"):
            if hunks[-1][1]:
                hunks.append(([], [], False))
            if anchor := re.sub(r"^@@( -[\d,]+ \+[\d,]+ @@.*)?", "", line).strip():
                hunks[-1][0].append(anchor)
        elif line.strip() == "*** End of File":
            hunks[-1] = (*hunks[-1][:2], True)
        elif line[:1] in ("", " ", "+", "-"):
            hunks[-1][1].append(line or " ")
        else:
            raise PatchError(f"{name}: the line {line!r} begins with none of space, + and -")
    return [hunk for hunk in hunks if hunk[1]]


def _find_lines(lines: list[str], expected: list[str], start: int, name: str) -> int:
    """An exact match anywhere takes precedence over one that differs in white space."""
    for trim in (lambda line: line.rstrip("\r\n"), str.rstrip, str.strip):
        trimmed = list(map(trim, expected))
        for index in range(start, len(lines) - len(expected) + 1):
            if all(trim(lines[index + offset]) == line for offset, line in enumerate(trimmed)):
                return index
    raise PatchError(f"{name} does not hold these lines; read it again:\n" + "\n".join(expected))
