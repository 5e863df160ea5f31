"""Vite."""

from msgspec.structs import replace

from devkit.frameworks.descriptor import AppRole, DevServer, EnvLoader, Framework, PortFlag

# Also used by the frameworks that are built on Vite. Here `.env.MODE` overrides `.env.local`.
VITE_ENV_LOADER = EnvLoader(
    files=(".env", ".env.local", ".env.{mode}", ".env.{mode}.local"),
    has_modes=True,
    sets_process_env=False,
    config_files=("vite.config.ts", "vite.config.js", "vite.config.mts", "vite.config.mjs"),
    directory_pattern=r"""\b(?:envDir|root)\s*:(?:[^\n"'`}]{0,80}["'`]([^\n"'`]{0,200}))?""",
)

VITE = Framework(
    name="Vite",
    programs=("vite", "vitest"),
    role=AppRole.FRONTEND,
    npm_packages=("vite",),
    html_entry="index.html",
    config_glob="vite.config.*",
    dev_server=DevServer(
        command_pattern=r"vite(?![\w.-]|\s+(?:build|preview))",
        port_flag=PortFlag(command_pattern="vite(?! build)", overrides_script=True),
        identifies_app=True,
    ),
    development_pattern=r"^vite(?!\S|.* (?:build|preview)(?!\S))",
    env_loaders=(replace(VITE_ENV_LOADER, import_pattern="vite(?:/config)?"),),
    public_env_prefixes=("VITE_",),
)
