"""Matches host names against the entries of `dev.hosts` and `dev.database_hosts`."""

import re
from collections.abc import Iterable

_HOST_AND_PORT = re.compile(r"\[([^\]]*)\](?::\d*)?|([^:]*):\d*")


def normalize_host_patterns(entries: Iterable[str]) -> list[str]:
    """Reduce each entry to a lowercase host name. An entry may be pasted with a scheme, a port or a path."""
    patterns = []
    for entry in entries:
        name = entry.strip().lower()
        if not name.startswith("/"):
            name = name.rpartition("://")[2].rpartition("@")[2].partition("/")[0]
            if match := _HOST_AND_PORT.fullmatch(name):
                name = match[1] or match[2] or ""
        patterns.append(name.removesuffix("."))
    return list(filter(None, patterns))


def is_listed_host(host: str, entries: Iterable[str]) -> bool:
    """An entry that starts with `*.` matches every subdomain."""
    name = host.lower().removesuffix(".")
    return any(
        name.endswith(pattern[1:]) if pattern.startswith("*.") else name == pattern
        for pattern in normalize_host_patterns(entries)
    )
