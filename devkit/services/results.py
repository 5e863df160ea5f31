"""What the operations on services return."""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from devkit.core.result import Result
from devkit.services.trash import RETENTION_DAYS


def format_columns(rows: Iterable[Sequence[str]]) -> list[str]:
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width).rstrip() for row in rows
    ]


class ServiceOutcome(Struct):
    action: Literal["started", "reused", "restarted", "failed", "skipped"]
    reason: str
    pid: int | None
    port: int
    url: str | None  # None for a worker


class EnsureResult(Result):
    url: str | None
    named_url: str | None
    log: str
    source: str
    services: dict[str, ServiceOutcome]
    ports: list[int]
    notes: list[str]

    def text(self) -> str:
        default_reasons = ("healthy", "was not running")
        lines = format_columns(
            (name, each.action, each.url or "", "" if each.reason in default_reasons else f"({each.reason})")
            for name, each in self.services.items()
        )
        lines += [f"note: {note}" for note in self.notes]
        lines += [f"url: {self.url}" + (f"  or {self.named_url}" if self.named_url else "")] if self.url else []
        return "\n".join([*lines, f"log: {self.log}"])


class ServiceState(Struct):
    state: str
    reason: str
    pid: int | None = None
    port: int | None = None
    url: str | None = None


class StatusResult(Result):
    root: str
    url: str | None
    services: dict[str, ServiceState]
    own: dict[str, ServiceState]  # devkit's daemon, and the agents' worker
    tasks: dict[str, ServiceState]
    named_url: str | None = None

    def format_rows(self) -> list[str]:
        notable = {
            name: each
            for name, each in self.own.items()
            if each.state != "stopped" and (name != "devkit" or each.state != "healthy")
        }
        return format_columns(
            (name, each.state, each.url or "", f"pid {each.pid}" if each.pid else "", _format_reason(each))
            for name, each in (self.services | notable | {f"task {k}": v for k, v in self.tasks.items()}).items()
        )

    def text(self) -> str:
        is_healthy = all(each.state == "healthy" for each in (*self.services.values(), self.own["devkit"]))
        return "\n".join(self.format_rows() + ([] if is_healthy else ["next: devkit ensure"]))


def _format_reason(each: ServiceState) -> str:
    return "" if each.reason in ("", "healthy", "not running") else f"({each.reason})"


class AllStatusResult(Result):
    checkouts: list[StatusResult]
    gone: list[str]

    def text(self) -> str:
        lines = [line for each in self.checkouts for line in (each.root, *(f"  {row}" for row in each.format_rows()))]
        lines += [f"{root} is gone; next: devkit gc" for root in self.gone]
        return "\n".join(lines) or "no checkout has run `devkit ensure` yet"


class StopResult(Result):
    stopped: list[str]

    def text(self) -> str:
        return f"stopped {', '.join(self.stopped)}" if self.stopped else "nothing was running"


class UrlResult(Result):
    url: str

    def text(self) -> str:
        return self.url


class EnvResult(Result):
    env: dict[str, str]  # passwords are masked
    exports: list[str]

    def text(self) -> str:
        return "\n".join(self.exports)


class TaskResult(Result):
    name: str
    state: Literal["running", "finished", "failed"]
    exit_status: int | None
    pid: int | None
    log: str
    last_lines: list[str]

    def text(self) -> str:
        if self.state == "running":
            return f"{self.name} is running\nlog: {self.log}\nnext: devkit task {self.name} --wait"
        how = "was cut off" if self.exit_status is None else f"exited with status {self.exit_status}"
        return "\n".join([f"{self.name} {how}", *(f"  {line}" for line in self.last_lines), f"log: {self.log}"])


class OrphanedDatabase(Struct):
    checkout: str
    name: str
    path: str
    bytes: int
    removed: bool

    def describe(self) -> str:
        return f"database {self.name} of {self.checkout} ({self.bytes / 1e6:.0f} MB, {self.path})"


class RetainedState(Struct):
    checkout: str
    path: str
    entries: list[str]


class GcResult(Result):
    checkouts: list[str]
    databases: list[OrphanedDatabase]
    kept: list[RetainedState] = []  # agent threads and other stored data
    restorable: list[OrphanedDatabase] = []  # in the trash
    restored: list[OrphanedDatabase] = []
    expired: list[OrphanedDatabase] = []  # deleted from the trash

    def text(self) -> str:
        remaining = [each for each in self.databases if not each.removed]
        lines = [f"ended the processes and leases of {root}" for root in self.checkouts]
        for each in self.kept:
            content = "agent threads" if "agents" in each.entries else "stored data"
            lines.append(f"kept {content} of {each.checkout} ({each.path})")
        lines += [f"kept {each.describe()}" for each in remaining]
        lines += [f"removed {each.describe()}" for each in self.restorable]
        lines += [f"restored {each.describe()}" for each in self.restored]
        lines += [f"deleted {each.describe()}, removed over {RETENTION_DAYS} days ago" for each in self.expired]
        if remaining:
            lines.append(f"next: `devkit gc --databases` moves the databases to the trash for {RETENTION_DAYS} days")
        if self.restorable:
            lines.append(
                f"to undo within {RETENTION_DAYS} days of the removal: `devkit gc --restore`, "
                "or `devkit ensure` in a checkout that was only moved"
            )
        return "\n".join(lines) or "nothing to clear or restore"
