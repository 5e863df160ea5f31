"""The schema of `devkit.toml`."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

Port = Annotated[int, Meta(ge=1, le=65535)]
Seconds = Annotated[float, Meta(gt=0, le=86_400)]
Command = Annotated[str, Meta(pattern=r"\S")]

DAEMON_NAME = "devkit"
RESERVED_NAMES = (DAEMON_NAME, "browser")  # the log's other tags
SERVICE_REFERENCE = re.compile(r"\$\{services\.([^}]*)\}")


def is_reserved_name(name: str) -> bool:
    return name.lower() in RESERVED_NAMES or name.lower().startswith(f"{DAEMON_NAME}-")


def to_variable_prefix(name: str) -> str:
    """Return the `<NAME>` of `<NAME>_PORT` for the service or port `name`."""
    prefix = name.upper().replace("-", "_")
    return f"_{prefix}" if name[:1].isdigit() else prefix


class ConfigTable(Struct, forbid_unknown_fields=True, frozen=True):
    pass


class HealthConfig(ConfigTable, frozen=True):
    command: Command | None = None
    log: Command | None = None


class Service(ConfigTable, frozen=True):
    command: Command | None = None
    kind: Literal["postgres", "redis"] | None = None
    cwd: str = "."
    health: str | HealthConfig | None = None
    needs: list[str] = []
    env: dict[str, str | int | float | bool] = {}
    port: Port | None = None
    ports: list[str] = []
    watch: list[str] = []
    reload: bool | None = None
    prepare: Command | None = None
    seed: Command | None = None
    stop: Command | None = None
    start_timeout: Seconds = 120
    wedge_timeout: Seconds = 5
    busy_timeout: Seconds = 60
    prepare_timeout: Seconds = 1200

    def list_references(self) -> list[re.Match[str]]:
        """Return each `${services.…}` in the commands and in `env`."""
        check = self.health.command if isinstance(self.health, HealthConfig) else None
        texts = (self.command, self.prepare, self.seed, self.stop, check, *self.env.values())
        return [match for text in texts if isinstance(text, str) for match in SERVICE_REFERENCE.finditer(text)]

    @property
    def mentions_port(self) -> bool:
        return bool(re.search(r"\$\{?PORT\b", self.command or ""))


class LoginCommand(ConfigTable, frozen=True):
    command: Command


class CheckConfig(ConfigTable, frozen=True):
    command: Command
    fix: str | None = None
    timeout: Seconds = 20


class DevConfig(ConfigTable, frozen=True):
    login: str | LoginCommand | None = None  # a string is `app` or the name of a framework's login adapter
    login_options: dict[str, Any] = {}
    users: list[str] = []
    hosts: list[str] = []
    database_hosts: list[str] = []
    checks: dict[str, CheckConfig] = {}


class Config(ConfigTable, frozen=True):
    version: Literal[1] = 1
    port: Port = 2000
    secrets: list[str] = []
    required: list[str] = []
    env_files: list[str] = field(default_factory=lambda: [".env.local"])
    front: str | bool = True
    https: bool = False
    services: dict[str, Service] = {}
    dev: DevConfig = DevConfig()

    def serves_pages(self, name: str) -> bool:
        """Whether the config states, or its name or `front` implies, that service `name` serves HTTP."""
        service = self.services[name]
        if service.kind or (service.health == "process" and name != self.front and not service.mentions_port):
            return False
        if name.lower() == "web" or name == self.front or len(self.services) == 1:
            return True
        return service.health.startswith("/") if isinstance(service.health, str) else service.mentions_port

    def get_front_service(self) -> str | None:
        if self.front is not True:
            return self.front or None
        candidates = (name for name, service in self.services.items() if service.mentions_port)
        return next(filter(self.serves_pages, self.services), None) or next(candidates, None)

    def list_with_dependencies(self, names: Iterable[str]) -> list[str]:
        """Return `names` and their transitive `needs`, in the order of the config."""
        visited, pending = set(), list(names)
        while pending:
            if (name := pending.pop()) not in visited:
                visited.add(name)
                pending += self.services[name].needs
        return [name for name in self.services if name in visited]
