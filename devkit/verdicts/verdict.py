"""Findings and the verdict that lists them. The command line imports this module, so it stays light."""

from enum import StrEnum

from msgspec import Struct


class FindingKind(StrEnum):
    """Every kind of finding, in report order: a likely cause comes before its effects."""

    HUNG = "hung"
    HTTP = "http"
    LOGIN = "login"
    OVERLAY = "overlay"
    MESSAGE = "message"
    REQUEST = "request"
    EXCEPTION = "exception"
    CONSOLE = "console"
    BLANK = "blank"
    UNSETTLED = "unsettled"
    PENDING = "pending"
    LOADING = "loading"
    SERVER = "server"
    DIALOG = "dialog"
    CAPTURE = "capture"

    def __repr__(self) -> str:
        return repr(self.value)


# The problem kinds that `--allow` accepts. A hung page cannot take another step, so `hung` is not among them.
ALLOWABLE_KINDS = (
    FindingKind.BLANK,
    FindingKind.HTTP,
    FindingKind.EXCEPTION,
    FindingKind.REQUEST,
    FindingKind.OVERLAY,
    FindingKind.LOGIN,
    FindingKind.UNSETTLED,
)


class Finding(Struct, frozen=True):
    kind: FindingKind
    message: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"


class Verdict(Struct, kw_only=True):
    url: str
    status: int = 0
    title: str = ""
    problems: list[Finding] = []
    warnings: list[Finding] = []
    dialogs: list[str] = []

    @property
    def ok(self) -> bool:
        return not self.problems
