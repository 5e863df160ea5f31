"""The files that a step may name."""

import os
from pathlib import Path

from devkit.core.errors import UsageError
from devkit.project import Project


def resolve_path(project: Project, name: str | Path, confined: bool) -> Path:
    """Resolve `name` against the caller's directory. If `confined`, it must be a non-hidden file of the checkout."""
    path = (project.context.cwd / os.path.expanduser(name)).resolve()
    if confined and not path.is_relative_to(project.artifacts_directory):
        is_in_checkout = path.is_relative_to(project.root)
        if not is_in_checkout or any(part.startswith(".") for part in path.relative_to(project.root).parts):
            raise UsageError("not-allowed", f"{name} is hidden, or outside the checkout", "name an ordinary file in it")
    return path
