"""Create React App."""

from devkit.frameworks.descriptor import AppRole, DevServer, EnvLoader, Framework
from devkit.frameworks.env_tools import DOTENV_FLOW_FILES

CREATE_REACT_APP = Framework(
    name="Create React App",
    programs=("react-scripts",),
    role=AppRole.FRONTEND,
    npm_packages=("react-scripts",),
    dev_server=DevServer(command_pattern=r"react-scripts start\b", identifies_app=True),
    env_loaders=(EnvLoader(files=DOTENV_FLOW_FILES, has_modes=True),),
    public_env_prefixes=("REACT_APP_",),
)
