"""What should be running: all that is needed to start one process and to judge it."""

import signal
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal

from msgspec import Struct

from devkit.project.config import Service

# A `service` comes from the config and a `step` is its prepare or seed. A `kept` one is devkit's own, as is
# a `worker`, which any ensure brings back if it has died.
Role = Literal["service", "step", "kept", "worker", "task"]


class HealthCheck(Struct, frozen=True):
    """`page` is HTTP with nothing configured: any status below 500 will do. `path` expects 2xx or 3xx."""

    kind: Literal["page", "path", "tcp", "process", "command", "log", "call"]
    target: str = "/"
    call: Callable[[], bool] = lambda: True

    @property
    def needs_listener(self) -> bool:
        return self.kind in ("page", "path", "tcp")


class ServiceSpec(Struct, frozen=True, kw_only=True):
    name: str
    role: Role
    argv: list[str] | Callable[[], list[str]]  # a function, where finding the program takes time
    cwd: Path
    env: Mapping[str, str]
    fingerprint: dict[str, str]  # digests by name; a change restarts the process
    source_changes: tuple[str, ...] = ()  # why the running process has outdated source; empty if it has none
    health: HealthCheck = HealthCheck("process")
    settings: Service = Service()
    port: int | None = None
    other_ports: frozenset[int] = frozenset()  # never adopted as its own
    stop_command: str | None = None
    stop_signal: int = signal.SIGTERM
    stop_timeout: float = 3
    log: str | None = None
    secrets: frozenset[str] = frozenset()

    @property
    def tag(self) -> str:
        return self.name.partition(".")[0]
