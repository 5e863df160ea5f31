"""Parses a JSON config file whose top level is an object."""

import json
from collections.abc import Callable
from typing import Any

from devkit.core.errors import UsageError


def parse_json_object(content: str, file: str, loads: Callable[[str], object] = json.loads) -> dict[str, Any]:
    """Raises a UsageError that names `file` if `content` is not a JSON object."""
    try:
        parsed = loads(content)
    except (ValueError, RecursionError) as error:
        cause = str(error).replace("<string>:", "line ")
        raise UsageError("bad-config", f"{file} is not valid JSON: {cause}", f"correct {file}") from None
    if not isinstance(parsed, dict):
        raise UsageError("bad-config", f"{file} must hold a JSON object", f"correct {file}")
    return parsed
