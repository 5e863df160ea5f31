"""Astro."""

from devkit.frameworks.descriptor import AppRole, DevServer, Framework, PortFlag
from devkit.frameworks.vite import VITE_ENV_LOADER

ASTRO = Framework(
    name="Astro",
    programs=("astro",),
    role=AppRole.FRONTEND,
    npm_packages=("astro",),
    config_glob="astro.config.*",
    dev_server=DevServer(command_pattern=r"astro\s+dev\b", port_flag=PortFlag(), identifies_app=True),
    default_env={"ASTRO_DEV_BACKGROUND": "1"},  # else, given a coding agent's variables, it detaches and logs elsewhere
    env_loaders=(VITE_ENV_LOADER,),
    public_env_prefixes=("PUBLIC_",),
)
