"""Builds the environment of a service or command without starting it."""

from devkit.project import Project
from devkit.services.environment import build_environment


def get_environment(app, name="web", command="", env=None):
    with app.acting(env):
        return build_environment(Project.load(), name, command)
