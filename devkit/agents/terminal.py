"""Terminal output and input for the agent commands."""

import os
import re
import select
import stat
import sys
import time

from devkit.core.context import Caller
from devkit.core.errors import UsageError

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def expand_hex_color(color: str) -> str:
    return color if len(color) == 7 else "#" + "".join(digit * 2 for digit in color[1:])


def format_color_swatch(color: str | None) -> str:
    """A dot in `color`, if stdout is a terminal."""
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR"):
        return ""
    if not color:
        return "  "
    red, green, blue = bytes.fromhex(expand_hex_color(color)[1:])
    return f"\x1b[38;2;{red};{green};{blue}m●\x1b[0m "


def strip_control_characters(text: str) -> str:
    """A model's text must not control the terminal."""
    return _CONTROL_CHARACTERS.sub("", text)


def read_piped_stdin(max_bytes: int, timeout: float) -> str:
    """Read stdin to its end, for up to `timeout` seconds: an earlier agent in the pipeline may take minutes."""
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    # Node leaves a socket open as a child's stdin, even when it sends no input.
    if stat.S_ISSOCK(os.fstat(sys.stdin.fileno()).st_mode) and not _is_stdin_readable(0.2):
        return ""
    data, deadline, has_reported = bytearray(), time.monotonic() + timeout, False
    while len(data) < max_bytes:
        if (remaining := deadline - time.monotonic()) <= 0:
            raise UsageError(
                "bad-message", f"stdin did not end within {timeout:g} s", "close it, or add </dev/null or --timeout"
            )
        if _is_stdin_readable(min(3, remaining)):
            if not (chunk := os.read(sys.stdin.fileno(), 1 << 16)):
                break
            data += chunk
        elif not has_reported:
            Caller.get_current().report_progress("waiting for stdin; if nothing is coming, add </dev/null")
            has_reported = True
    return data.decode("utf-8-sig", errors="replace")


def _is_stdin_readable(timeout: float) -> bool:
    return bool(select.select([sys.stdin], [], [], timeout)[0])
