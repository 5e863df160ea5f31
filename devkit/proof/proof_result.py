"""The result of a proof. `proof.json` holds it, with paths relative to the proof's directory."""

from typing import Literal

import msgspec

from devkit.automation.step_messages import Box, Failure
from devkit.core.result import Result
from devkit.verdicts.verdict import Finding


def format_location(source: str, line: int) -> str:
    return f"line {line}" if source == "-" else f"{source} line {line}"


class ProofStep(msgspec.Struct):
    """`image` and `files` are relative to the proof's directory. `spot` is the box of the target in the image."""

    line: int
    step: str
    comment: str = ""
    status: Literal["passed", "failed", "skipped"] = "skipped"
    seconds: float = 0
    action: str = ""
    url: str = ""
    changes: list[str] = []
    output: str = ""
    notes: list[str] = []
    problems: list[Finding] = []
    warnings: list[Finding] = []
    error: Failure | None = None
    image: str | None = None
    spot: Box | None = None
    files: list[str] = []

    def faults(self) -> list[str]:
        return [*([self.error.message] if self.error else []), *map(str, self.problems)]


class ProofResult(Result, kw_only=True):
    version: int = 1
    title: str
    source: str
    started: str
    seconds: float = 0
    commit: str | None = None
    branch: str | None = None
    dirty: bool = False
    changed: list[str] = []
    folder: str = "."
    report: str = "index.html"
    markdown: str = "proof.md"
    log: str = "server.log"
    video: str | None = None
    notes: list[str] = []
    steps: list[ProofStep] = []

    @property
    def failed(self) -> ProofStep | None:
        return next((step for step in self.steps if step.status == "failed"), None)

    @property
    def tally(self) -> str:
        passed = sum(step.status == "passed" for step in self.steps)
        return f"{passed} of {len(self.steps)} steps passed in {self.seconds:.1f} s"

    @property
    def revision(self) -> str:
        if not self.commit:
            return "no commit"
        return f"commit {self.commit[:10]}" + (" with uncommitted changes" if self.dirty else ", clean tree")

    def text(self) -> str:
        lines = [f"{'PASSED' if self.ok else 'FAILED'}: {self.tally} ({self.revision})"]
        if failed := self.failed:
            lines += [f"{format_location(self.source, failed.line)}: {failed.step}"]
            lines += [f"  {line}" for fault in failed.faults() for line in fault.splitlines()]
            if failed.image:
                lines.append(f"image: {self.folder}/{failed.image}")
        warnings = list(dict.fromkeys(str(warning) for step in self.steps for warning in step.warnings))
        lines += [f"warning: {warning}" for warning in warnings[:3]]
        if len(warnings) > 3:
            lines.append(f"warning: {len(warnings) - 3} more are in the report")
        lines += [f"note: {note}" for note in self.notes]
        lines += [f"report: {self.report}", f"for a pull request: {self.markdown}"]
        if self.video:
            lines.append(f"video: {self.video}")
        return "\n".join(lines)
