"""Managed PostgreSQL and Redis: where their files and programs are, and how to tell that they answer.

The data is in `databases/NAME.KIND/` of the checkout's state directory. Only `reset` and `gc --databases` remove it.
"""

import glob
import os
import re
import shutil
import socket
from collections.abc import Mapping
from pathlib import Path

from devkit.core import storage, subprocesses
from devkit.core.errors import MachineError
from devkit.project import Project
from devkit.services import trash
from devkit.services.database_server import USER

URL_VARIABLES = {"postgres": "DATABASE_URL", "redis": "REDIS_URL"}
_POSTGRES_DIRECTORIES = (
    "/usr/lib/postgresql/*/bin",
    "/usr/pgsql-*/bin",
    "/opt/homebrew/opt/postgresql*/bin",
    "/usr/local/opt/postgresql*/bin",
    "/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
    "/Applications/Postgres.app/Contents/Versions/*/bin",
)
_SSL_REQUEST = (8).to_bytes(4, "big") + (80877103).to_bytes(4, "big")


def format_url(kind: str, port: int, password: str = "") -> str:
    secret = f":{password}" if password else ""
    if kind == "postgres":
        return f"postgresql://{USER}{secret}@127.0.0.1:{port}/{USER}"
    credentials = f"default{secret}@" if password else ""
    return f"redis://{credentials}127.0.0.1:{port}/0"


class Database:
    def __init__(self, project: Project, name: str) -> None:
        self.project = project
        self.kind = project.config.services[name].kind or ""
        self.directory = project.state_directory / "databases" / f"{name}.{self.kind}"
        self.data_directory = self.directory / "data"

    def get_password(self) -> str:
        """Create the password if its file is missing or damaged: the server is given it at each start."""
        if not (password := self.read_password()):
            self.restore_from_trash()
            with storage.lock_file(self.directory / "password.lock", 30):
                if not (password := self.read_password()):
                    password = os.urandom(20).hex()
                    storage.write_atomically(self.directory / "password", password.encode(), durable=True)
            vars(self.project).pop("mask", None)
        return password

    def restore_from_trash(self) -> None:
        """Recover the data if `gc --databases` removed it after the checkout was moved."""
        if trash.restore_database(self.project.state_directory, self.directory.name):
            self.project.context.report_progress(
                f"restored database {self.directory.stem}, which `devkit gc` had removed"
            )

    def read_password(self) -> str | None:
        file = self.directory / "password"
        match = re.fullmatch(rb"[0-9a-f]{40}", file.read_bytes()) if file.exists() else None
        return match[0].decode() if match else None

    def get_secret_url(self, port: int) -> str:
        return format_url(self.kind, port, self.get_password())

    def find_program(self, env: Mapping[str, str]) -> str:
        version = self.data_directory / "PG_VERSION"
        return find_server(self.kind, env, version.read_text().strip() if version.exists() else None)

    def is_responding(self, port: int) -> bool:
        with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
            if self.kind == "redis":
                connection.sendall(f"AUTH {self.get_password()}\r\nPING\r\n".encode())
                with connection.makefile("rb") as replies:
                    return [replies.readline(200), replies.readline(200)][1].startswith(b"+PONG")
            # The first step of the protocol needs no sign-in and is not logged. The state is where pg_ctl reads it.
            connection.sendall(_SSL_REQUEST)
            answered = connection.recv(1) in (b"N", b"S")
            return answered and (self.data_directory / "postmaster.pid").read_bytes().split()[-1:] == [b"ready"]


def find_server(kind: str, env: Mapping[str, str], version: str | None = None) -> str:
    """Return the server program of `kind`. PostgreSQL's data opens only with the major `version` that created it."""
    if kind == "redis":
        path = os.pathsep.join([env.get("PATH", os.defpath), "/opt/homebrew/bin", "/usr/local/bin"])
        if server := shutil.which("redis-server", path=path) or shutil.which("valkey-server", path=path):
            return server
        raise MachineError(
            "database-missing",
            "Redis is not installed",
            "sudo apt-get install redis-server (macOS: brew install redis)",
        )
    installed = [directory for pattern in _POSTGRES_DIRECTORIES for directory in glob.glob(pattern)]
    installed.sort(key=lambda directory: [int(number) for number in re.findall(r"\d+", directory)], reverse=True)
    on_path = shutil.which("postgres", path=env.get("PATH"))
    servers = [Path(on_path).resolve()] if on_path else []
    servers = [each for each in servers + [Path(directory, "postgres") for directory in installed] if each.exists()]
    for candidate in servers:
        if not version or re.search(
            rf"\) {re.escape(version)}\D", subprocesses.run_command([str(candidate), "-V"], "/", env, 20).stdout
        ):
            return str(candidate)
    raise MachineError(
        "database-missing",
        f"this database needs PostgreSQL {version}, which is not installed"
        if version
        else "PostgreSQL is not installed",
        f"sudo apt-get install postgresql{'-' + version if version else ''} "
        f"(macOS: brew install postgresql@{version or 17})",
    )
