"""The request for one step, and the daemon's reply."""

from typing import Any

import msgspec

from devkit.automation.step import Step
from devkit.browser.options import Site
from devkit.core.errors import ERROR_TYPE_BY_EXIT_CODE, DevkitError
from devkit.core.result import Result
from devkit.verdicts.verdict import Finding

Box = tuple[float, float, float, float]  # x, y, width, height
# A desktop browser lets a click write to the clipboard. A headless one refuses, and the page throws.
PERMISSIONS = ["clipboard-write"]
DEFAULT_SESSION = "default"
PROOF_SESSION_MARKER = "~"  # `--session` rejects it, and `close --all` skips such sessions


def is_proof_session(name: str) -> bool:
    return name.startswith(PROOF_SESSION_MARKER)


def get_display_name(session: str) -> str:
    """The name of `session` as the user wrote it. A proof's sessions are named `~ID-NAME`."""
    return session.partition("-")[2] if is_proof_session(session) else session


class StepResult(Result, kw_only=True):
    """The action of a step, its changes to the page, and the page's verdict."""

    session: str
    action: str = ""
    acted_on: str = ""  # the URL of the page that an acting step began on; `url` is where it ended
    url: str = ""
    title: str = ""
    status: int = 0
    navigated: bool = False
    changes: list[str] = []
    output: str = ""
    value: Any = None
    path: str | None = None
    dialogs: list[str] = []
    downloads: list[str] = []
    problems: list[Finding] = []
    warnings: list[Finding] = []
    notes: list[str] = []

    def text(self) -> str:
        lines = [self._format_action(), self._format_location() if self.navigated else "", self.output, *self.changes]
        return "\n".join(filter(None, [*lines, *self.remarks()]))

    def _format_location(self) -> str:
        title = f'"{self.title}"' if self.title else ""
        status = "" if self.status in (0, 200) else f"({self.status})"
        return " ".join(filter(None, [self.url, title, status]))

    def _format_action(self) -> str:
        """An action names its page, as callers can share a session. An `eval` with no effect prints only its value."""
        if not self.acted_on or not (self.action or self.changes or self.navigated):
            return self.action
        return f"{self.action or 'evaluated'} on {self.acted_on}"

    def remarks(self) -> list[str]:
        kinds = {"dialog": self.dialogs, "download": self.downloads, "note": self.notes}
        lines = [f"{kind}: {line}" for kind, entries in kinds.items() for line in entries]
        return lines + [f"problem: {item}" for item in self.problems] + [f"warning: {item}" for item in self.warnings]


class Failure(msgspec.Struct):
    """A DevkitError as data, because a failed step still has a page, an image and problems to report."""

    code: str
    message: str
    fix: str
    exit_code: int = 1

    @staticmethod
    def from_error(error: DevkitError) -> Failure:
        return Failure(error.code, error.message, error.fix, error.exit_code)

    def to_error(self, result: StepResult) -> DevkitError:
        details = {key: value for key, value in result.json().items() if key != "ok" and value}
        page = [f"page: {result.acted_on}"] if result.acted_on else []
        message = "\n".join([self.message, *page, *result.remarks()])
        return ERROR_TYPE_BY_EXIT_CODE[self.exit_code](self.code, message, self.fix, details)


class Recording(msgspec.Struct):
    """Marks a step of a proof: `image` is the path for its screenshot, and `secrets` are masked in it."""

    image: str
    secrets: list[str]


class StepRequest(msgspec.Struct):
    step: Step
    session: str
    user: str | None = None
    site: Site | None = None  # given once the servers are ensured
    confined: bool = False
    recording: Recording | None = None


class StepReply(msgspec.Struct):
    result: StepResult
    failure: Failure | None = None
    needs_site: bool = False  # the step did not run: ensure the services, and resend it with `site`
    typed_secret: bool = False
    plain_field: bool = False  # the step reached a field, and it takes no secret
    target_box: Box | None = None


class SignIn(msgspec.Struct):
    user: str
    url: str
    storage_state: str = ""  # in the reply, as Playwright's JSON
