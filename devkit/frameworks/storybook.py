"""Storybook."""

from devkit.frameworks.descriptor import AppRole, DevServer, Framework, PortFlag

STORYBOOK = Framework(
    name="Storybook",
    programs=("storybook",),
    role=AppRole.AUXILIARY,
    npm_packages=("storybook",),
    dev_server=DevServer(
        command_pattern=r"storybook dev\b",
        port_flag=PortFlag(),
        # The usual script has `-p 6006`, and the last port flag wins. Without `--ci` it prompts for input.
        service_arguments="--port $PORT --ci",
    ),
)
