"""React Router in framework mode."""

from devkit.frameworks.descriptor import AppRole, DevServer, Framework, PortFlag
from devkit.frameworks.vite import VITE_ENV_LOADER

REACT_ROUTER = Framework(
    name="React Router",
    programs=("react-router",),
    role=AppRole.FRONTEND,
    npm_packages=("@react-router/dev",),
    dev_server=DevServer(command_pattern=r"react-router dev\b", port_flag=PortFlag()),
    env_loaders=(VITE_ENV_LOADER,),
)
