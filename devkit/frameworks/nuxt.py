"""Nuxt."""

from devkit.frameworks.descriptor import AppRole, DevServer, EnvLoader, Framework

NUXT = Framework(
    name="Nuxt",
    programs=("nuxt", "nuxi"),
    role=AppRole.FRONTEND,
    npm_packages=("nuxt",),
    dev_server=DevServer(command_pattern=r"(?:nuxt|nuxi) dev\b"),
    default_env={"NUXT_TUI": "plain"},  # else, given a terminal, it draws a full-screen view and prints no log
    env_loaders=(EnvLoader(files=(".env",), has_modes=True),),
)
