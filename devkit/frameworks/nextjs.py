"""Next.js."""

from devkit.frameworks.descriptor import AppRole, DevServer, EnvLoader, Framework, PortFlag
from devkit.frameworks.env_tools import DOTENV_FLOW_FILES

NEXTJS = Framework(
    name="Next.js",
    programs=("next",),
    role=AppRole.FRONTEND,
    npm_packages=("next",),
    config_glob="next.config.*",
    dev_server=DevServer(
        command_pattern=r"next(?![\w.-]|\s+(?:build|start))",
        port_flag=PortFlag(command_pattern="next", overrides_script=True),
        default_port=3000,
        identifies_app=True,
    ),
    env_loaders=(EnvLoader(files=DOTENV_FLOW_FILES, has_modes=True, import_pattern="next|@next/env"),),
    public_env_prefixes=("NEXT_PUBLIC_",),
)
