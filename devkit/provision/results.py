"""The results of setup, resume and the provision steps."""

from typing import Literal

from devkit.core.result import Result
from devkit.services.results import ServiceOutcome


def _format_notes(notes: list[str]) -> list[str]:
    return [f"note: {note}" for note in notes]


class SetupResult(Result):
    action: Literal["ran", "skipped"]
    reason: str
    seconds: float
    log: str
    notes: list[str]

    def text(self) -> str:
        if self.action == "skipped":
            return "\n".join([f"setup skipped: {self.reason} (--force runs it)", *_format_notes(self.notes)])
        return "\n".join(
            [f"setup done in {self.seconds:.0f} s; log: {self.log}", *_format_notes(self.notes), "next: devkit shot"]
        )


class ProvisionResult(Result):
    done: list[str]
    notes: list[str]

    def text(self) -> str:
        return "\n".join([*self.done, *_format_notes(self.notes)])


class ResumeResult(Result):
    """`starting` names the services that were left to come up in the background."""

    script: Literal["ran", "running", "absent", "skipped"]
    services: dict[str, ServiceOutcome] = {}
    starting: list[str] = []
    url: str | None = None
    summary: str = ""

    def text(self) -> str:
        script = {
            "ran": "ran .agents/resume",
            "running": ".agents/resume is still running after 10 s; not waiting for it",
        }
        return "\n".join(filter(None, [script.get(self.script), self.summary]))
