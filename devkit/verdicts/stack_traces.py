"""Shortens a browser error to its message and the app's own stack frames."""

import re

_LIBRARY_FRAME = re.compile(r"\s+at .*(node_modules|/_next/static/chunks/|devkit:)")
_MAX_LINES = 6
_MAX_LINE_LENGTH = 300


def remove_library_frames(text: str) -> str:
    """If `text` has only library frames, the first of them stays."""
    lines = text.splitlines()
    app_lines = [line for line in lines if not _LIBRARY_FRAME.match(line)]
    kept_lines = app_lines if len(app_lines) > 1 else lines[:2]
    return "\n".join(re.sub(r"^\s+at ", "  at ", line)[:_MAX_LINE_LENGTH] for line in kept_lines[:_MAX_LINES])
