"""The report that a page sends, and the log entry that is built from it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

EntryKind = Literal["console", "exception", "request"]
LogLevel = Literal["debug", "log", "info", "warn", "error"]


class RequestFailure(Struct, frozen=True):
    """`status` is 0 for no response, and `error` then has the cause. `resource` is a type such as "fetch"."""

    method: str
    url: str
    status: int = 0
    error: str = ""
    resource: str = ""


class ConsoleReport(Struct):
    """A report from the page script, neither masked nor source-mapped.

    `stack` is the call site. `load` identifies the document, and `dropped` counts the messages that the page's rate
    limit discarded.
    """

    kind: EntryKind = "console"
    level: LogLevel = "error"
    text: str = ""
    stack: str = ""
    request: RequestFailure | None = None
    load: float = 0
    dropped: Annotated[int, Meta(ge=0, le=2**53)] = 0


class ConsoleEntry(Struct, frozen=True):
    """`text` is masked, and its stack names source files. `source` is `FILE:LINE` of the call, or empty."""

    kind: EntryKind
    level: LogLevel
    text: str
    source: str = ""
    request: RequestFailure | None = None

    def format_log_text(self) -> str:
        """Return the level and text with continuation lines indented, which is how the log reader finds errors."""
        first_line, *other_lines = self.text.split("\n")
        source_suffix = (
            f" ({self.source})" if self.source and not any(self.source in line for line in other_lines) else ""
        )
        return "\n".join([f"{self.level}: {first_line}{source_suffix}", *(f"  {line}" for line in other_lines)])
