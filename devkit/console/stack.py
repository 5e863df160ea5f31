"""Parses stack frames, distinguishes the app's from a library's, and formats them."""

import re
from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple
from urllib.parse import unquote

from devkit.console.script import SCRIPT_PATH

_FRAME = re.compile(r"\s+at (?:(.{1,300}?) \()?([a-z][\w+.-]*:\S{1,2000}):(\d{1,9}):(\d{1,9})\)?")
_LIBRARY_URL = re.compile(
    r"node_modules|_next_dist_|/@vite/|/@react-refresh|\[turbopack\]|-extension://"
    r"|/_next/static/chunks/(?:turbopack-|(?:webpack|main|main-app|react-refresh|app-pages-internals)\.js)"
)
_DEVKIT_SCRIPT = re.compile(rf"(?:^|[ (])devkit:|{SCRIPT_PATH}")
_LIBRARY_FRAMES_SHOWN = 3


class StackFrame(NamedTuple):
    """`location` is a URL until it is source-mapped. `line` and `column` start at 1."""

    function: str
    location: str
    line: int
    column: int

    @property
    def is_library(self) -> bool:
        return bool(_LIBRARY_URL.search(unquote(self.location)))

    def __str__(self) -> str:
        position = f"{self.location}:{self.line}:{self.column}"
        return f"  at {self.function} ({position})" if self.function else f"  at {position}"


def _parse_frame(line: str) -> StackFrame | None:
    match = _FRAME.fullmatch(line)
    return match and StackFrame(match[1] or "", match[2], int(match[3]), int(match[4]))


def parse_frames(text: str) -> list[StackFrame]:
    """Return the frames in `text`, except those of devkit's own scripts."""
    return [
        frame for frame in map(_parse_frame, text.split("\n")) if frame and not _DEVKIT_SCRIPT.search(frame.location)
    ]


def rewrite_stacks(text: str, resolve_frame: Callable[[StackFrame], StackFrame]) -> str:
    """Return `text` with `resolve_frame` applied to each frame, and consecutive library frames collapsed."""
    lines: list[str] = []
    for is_stack, group in groupby(text.split("\n"), lambda line: line.startswith("    at ")):
        block = list(group)
        if not is_stack:
            lines += block
        elif frames := parse_frames("\n".join(block)):
            lines += _format_frames([resolve_frame(frame) for frame in frames])
        else:
            lines += (line[2:] for line in block if not _DEVKIT_SCRIPT.search(line))
    return "\n".join(lines)


def _format_frames(frames: list[StackFrame]) -> list[str]:
    # Library frames are shown only if the stack has none of the app's.
    max_library_frames = _LIBRARY_FRAMES_SHOWN if all(frame.is_library for frame in frames) else 0
    lines: list[str] = []
    for is_library, group in groupby(frames, lambda frame: frame.is_library):
        consecutive = list(group)
        visible = consecutive[:max_library_frames] if is_library else consecutive
        lines += map(str, visible)
        if hidden_count := len(consecutive) - len(visible):
            lines.append(f"  … {hidden_count} library {'frames' if hidden_count > 1 else 'frame'}")
    return lines
