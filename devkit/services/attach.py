"""Finds the window of a service or task."""

from devkit.core.errors import ProjectError
from devkit.project import Project
from devkit.services import tmux
from devkit.services.run import list_runs


def build_attach_command(project: Project, name: str | None) -> list[str]:
    """The tmux command that shows the window of `name`, by default the front service or else the first one."""
    name = name or project.front_service or next(iter(project.config.services))
    run = next((run for run in list_runs(project.state_directory) if run.name == name), None)
    if not run:
        project.validate_service_names([name])
    if not (run and run.find_runner() and (status := run.read_status())):
        raise ProjectError("service-down", f"{name} is not running, so it has no window", "devkit ensure")
    return tmux.build_attach_command(project.context.env, status.socket, status.pane)
