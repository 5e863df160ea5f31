"""A checkout on disk: its identity, config and env files."""

from devkit.project.checkout import Checkout, Project

__all__ = ["Checkout", "Project"]
