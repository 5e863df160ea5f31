"""The readiness report."""

from devkit.core.context import OptionalPath
from devkit.diagnostics.report import Check, PreflightResult
from devkit.project import Project
lazy from devkit.diagnostics.preflight import run_preflight

__all__ = ["Check", "PreflightResult", "preflight"]


def preflight(user: str | None = None, *, cwd: OptionalPath = None) -> PreflightResult:
    """Check keys, services, tmux, the browser, sign-in as `user` and the project's own checks. Starts nothing.

    `user` defaults to the first of `dev.users`. A failed check is in the result, with its fix; it is not raised.
    """
    return run_preflight(Project.load(cwd), user)
