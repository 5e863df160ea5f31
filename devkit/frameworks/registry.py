"""Lists the descriptors, and answers the questions that several packages ask of them."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from devkit.frameworks import (
    angular,
    astro,
    authjs,
    create_react_app,
    database_tools,
    django,
    env_tools,
    fastapi,
    flask,
    nextjs,
    node_server,
    nuxt,
    react_router,
    servers,
    storybook,
    sveltekit,
    vite,
    watchers,
)
from devkit.frameworks.descriptor import (
    Datasource,
    EntryFile,
    EnvLoader,
    Framework,
    LoginAdapter,
    LogSignatures,
    Migrations,
    Runtime,
)
from devkit.frameworks.runtimes import RUNTIMES

# Where several match an app, the first wins: list a framework before the one that it is built on.
FRAMEWORKS: list[Framework] = [
    django.DJANGO,
    flask.FLASK,
    fastapi.FASTAPI,
    nextjs.NEXTJS,
    sveltekit.SVELTEKIT,
    astro.ASTRO,
    nuxt.NUXT,
    react_router.REACT_ROUTER,
    angular.ANGULAR,
    create_react_app.CREATE_REACT_APP,
    vite.VITE,
    node_server.NODE_SERVER,
    storybook.STORYBOOK,
    authjs.AUTHJS,
    *database_tools.DATABASE_TOOLS,
    *env_tools.ENV_TOOLS,
    *servers.SERVERS,
    *watchers.WATCHERS,
]


def join_patterns(patterns: Iterable[str]) -> str:
    """Return a group that matches any of `patterns` that is not empty, and nothing if all are."""
    return f"(?:{'|'.join(filter(None, patterns)) or '(?!)'})"


def build_pattern(get_pattern: Callable[[Framework], str]) -> str:
    """Join the pattern that `get_pattern` selects from each descriptor."""
    return join_patterns(map(get_pattern, FRAMEWORKS))


def build_log_pattern(get_pattern: Callable[[LogSignatures], str]) -> str:
    """Join the log signature that `get_pattern` selects from each runtime and descriptor."""
    signatures = [runtime.logs for runtime in RUNTIMES.values()] + [framework.logs for framework in FRAMEWORKS]
    return join_patterns(map(get_pattern, signatures))


def find_by_program(name: str) -> Framework | None:
    return next((framework for framework in FRAMEWORKS if name in framework.programs), None)


def list_by_npm_packages(dependencies: Iterable[str]) -> list[Framework]:
    names = set(dependencies)
    return [framework for framework in FRAMEWORKS if not names.isdisjoint(framework.npm_packages)]


def list_entry_files() -> list[tuple[Framework, EntryFile]]:
    return [(framework, framework.entry_file) for framework in FRAMEWORKS if framework.entry_file]


def get_program_runtime(name: str) -> Runtime | None:
    """Return the runtime of the app that a command starting with `name` runs, if `name` implies one.

    The executable of a JavaScript framework implies none: it is also used to build the assets of other runtimes' apps.
    """
    for runtime, descriptor in RUNTIMES.items():
        if re.fullmatch(descriptor.launcher_pattern, name):
            return runtime
    framework = find_by_program(name)
    return framework.runtime if framework and framework.runtime != "javascript" else None


def get_default_env() -> dict[str, str]:
    """Return the variables that every service gets unless the user has set them."""
    return {key: value for framework in FRAMEWORKS for key, value in framework.default_env.items()}


def list_env_loaders() -> list[EnvLoader]:
    return [loader for framework in FRAMEWORKS for loader in framework.env_loaders]


def list_public_env_prefixes() -> tuple[str, ...]:
    return tuple(prefix for framework in FRAMEWORKS for prefix in framework.public_env_prefixes)


def list_reloader_variables() -> list[str]:
    """Return the variables that reloaders set in the process that they restart."""
    return [framework.reloader_variable for framework in FRAMEWORKS if framework.reloader_variable]


def list_datasources(directory: Path) -> list[tuple[Migrations, Datasource]]:
    """Return each migration tool that has a schema in `directory`, with the schema's datasource."""
    tools = (framework.migrations for framework in FRAMEWORKS)
    return [(tool, source) for tool in tools if tool.read_datasource and (source := tool.read_datasource(directory))]


def list_login_adapters() -> list[LoginAdapter]:
    return [framework.login for framework in FRAMEWORKS if framework.login]


def get_login_adapter(name: str) -> LoginAdapter:
    """Raises KeyError if no descriptor has an adapter named `name`."""
    return {adapter.name: adapter for adapter in list_login_adapters()}[name]
