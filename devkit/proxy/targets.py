"""Predicts which file or route a server could resolve a request target to.

Servers differ in how often they decode, what separates segments and whether case matters, so each function accepts
the union of those readings.
"""

import os
import posixpath
import re
from pathlib import Path
from urllib.parse import unquote

_MAX_DECODE_PASSES = 4  # each middleware may decode again; unbounded decoding would take quadratic time
# URL parsers drop tabs and line breaks, and HFS+ ignores the rest in file names.
_IGNORED_CHARACTERS = re.compile("[\t\n\r\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
_STATE_SEGMENT = re.compile(r"(?:^|[/\0])\.amp(?:[/;?#\0]|$)")


def decode_target(target: str) -> str:
    """Return `target` percent-decoded and in lower case, with `/` for each backslash."""
    for _ in range(_MAX_DECODE_PASSES):
        target = unquote(target)
    return _IGNORED_CHARACTERS.sub("", target).replace("\\", "/").lower()


def mentions_reserved_name(target: str) -> bool:
    """A quick filter: if False, every other predicate in this module is False for `target`."""
    # No ignored character is printable, so most targets need no decoding.
    decoded = decode_target(target) if "%" in target or not target.isprintable() else target.lower()
    return ".amp" in decoded or "__dev" in decoded


def names_state_directory(text: str, checkout_root: Path) -> bool:
    """Whether `text`, the path or the query of a request target, refers to a `.amp` directory.

    A `.amp` above `checkout_root` does not count in a path that stays inside it, such as Vite's `/@fs/ROOT/src/a.js`.
    """
    decoded = decode_target(text)
    root_prefix = decode_target(os.path.join(checkout_root, ""))
    if ".amp" in root_prefix and ".." not in decoded:
        decoded = decoded.replace(root_prefix, "/")
    if _STATE_SEGMENT.search(decoded):
        return True
    # Connect strips the mount path `/static` from `/static.amp/in/`, and a query has `file=.amp/in/`.
    return "in" in decoded.partition(".amp/")[2].split("/")[:-1]


def resolves_to_dev_endpoint(path: str) -> bool:
    """Whether an app's router could read `path` as one under `/__dev`, as Express does `/__DEV/log-me-in`."""
    return posixpath.normpath("/" + decode_target(path).lstrip("/")).split("/")[1] == "__dev"
