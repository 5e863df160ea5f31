"""A server written with Express or a similar library, or with none. Its package script is its dev command."""

from devkit.frameworks.descriptor import AppRole, Framework, LogSignatures

NODE_SERVER = Framework(
    name="Node",
    role=AppRole.API,
    npm_packages=("express", "fastify", "hono", "koa", "@nestjs/core"),
    service_name="node",
    logs=LogSignatures(reloader_crash=r"Found [1-9]\d* errors?\. Watching"),  # Nest's compiler
)
