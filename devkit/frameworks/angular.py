"""Angular."""

from devkit.frameworks.descriptor import AppRole, DevServer, Framework, PortFlag

ANGULAR = Framework(
    name="Angular",
    programs=("ng",),
    role=AppRole.FRONTEND,
    npm_packages=("@angular/core",),
    dev_server=DevServer(command_pattern="ng serve", port_flag=PortFlag(), identifies_app=True),
)
