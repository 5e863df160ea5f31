"""The environment that an agent's model, shell and MCP servers get."""

from devkit.core.errors import UsageError
from devkit.project import Checkout, Project
lazy from devkit.services.environment import build_environment


def try_load_project(checkout: Checkout) -> Checkout:
    """Agents also work outside any project, and in one whose config they have been asked to repair."""
    try:
        with checkout.context.activate():
            return checkout if isinstance(checkout, Project) else Project.load(checkout.root)
    except UsageError:
        return checkout


def build_agent_env(checkout: Checkout) -> dict[str, str]:
    """As for `devkit exec` in a project, and the caller's own elsewhere."""
    project = try_load_project(checkout)
    return build_environment(project, None) if isinstance(project, Project) else dict(checkout.context.env)
