"""The checkout as the sender of a message saw it: their variables, on top of the project's env files."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from devkit.agents import environment
from devkit.agents.definitions import mcp_config, oauth
from devkit.agents.engine import PYDANTIC_AI_ENV
from devkit.agents.threads.sender_env import EnvReader
from devkit.core.errors import UsageError
from devkit.core.masking.masker import Masker, collect_secret_values
from devkit.core.processes import RUN_MARKER_VARIABLE
from devkit.project import Checkout

_CACHE_TTL_SECONDS = 0.5


@dataclass
class TurnEnvironment:
    checkout: Checkout
    env: Mapping[str, str]
    secrets: list[str]

    def apply_to_process(self) -> None:
        """Model clients and plugins read their keys from the process's environment."""
        global _applied_env
        if _applied_env is not self.env:
            target_env = {**self.env, **PYDANTIC_AI_ENV}
            for key in os.environ.keys() - target_env.keys():
                del os.environ[key]
            os.environ.update(target_env)
            _applied_env = self.env


_applied_env: Mapping[str, str] | None = None


class SecretMasker:
    """Masks the secrets of one turn. Tokens are read each time, since one may be refreshed during the turn."""

    def __init__(self, turn_environment: TurnEnvironment | None = None) -> None:
        self._checkout = turn_environment.checkout if turn_environment else None
        self.values = list(turn_environment.secrets) if turn_environment else []

    def mask(self, text: str) -> str:
        return Masker([*self.values, *(oauth.list_secrets(self._checkout) if self._checkout else ())])(text)


class TurnEnvironmentCache:
    def __init__(self, checkout: Checkout, env_reader: EnvReader) -> None:
        self._checkout = checkout
        self._env_reader = env_reader
        self._cache: dict[str | None, tuple[float, TurnEnvironment]] = {}

    def get_environment(self, name: str | None) -> TurnEnvironment:
        """The environment of the sender `name`. Turns that start together share one load of the project."""
        now, worker_checkout = time.monotonic(), self._checkout
        self._cache = {key: item for key, item in self._cache.items() if now < item[0] + _CACHE_TTL_SECONDS}
        if name not in self._cache:
            context = msgspec.structs.replace(
                worker_checkout.context, env=self._env_reader.load_env(name) or worker_checkout.context.env
            )
            checkout = environment.try_load_project(Checkout(worker_checkout.root, context, worker_checkout.repository))
            # With the worker's marker, whatever a shell command leaves running is stopped along with the worker.
            env = environment.build_agent_env(checkout) | {
                key: value for key, value in worker_checkout.context.env.items() if key == RUN_MARKER_VARIABLE
            }
            secrets = [*checkout.mask.values, *collect_secret_values(env), *_list_all_server_secrets(checkout, env)]
            self._cache[name] = now, TurnEnvironment(checkout, env, secrets)
        return self._cache[name][1]


def _list_all_server_secrets(checkout: Checkout, env: Mapping[str, str]) -> Iterator[str]:
    """Of every MCP server, since an agent that has none of them can still read their config."""
    with suppress(UsageError):
        for server in mcp_config.load_mcp_servers(checkout).values():
            with suppress(UsageError):
                server = server.expand_variables(env)
            yield from list_server_secrets(server)


def list_server_secrets(server: mcp_config.McpServer) -> list[str]:
    headers = {name.replace("-", "_").lower(): value for name, value in server.headers.items()}
    values = [*collect_secret_values({**server.env, **headers}), *headers.get("authorization", "").split()[-1:]]
    return [value for value in values if "${" not in value]
