"""The outcome of one check, and the two reports that list them."""

from textwrap import indent
from typing import Literal

import msgspec

from devkit.core.errors import DevkitError
from devkit.core.result import Result
from devkit.services.results import format_columns


class Diagnosis(msgspec.Struct):
    """`blame` is the exit code that a failure calls for: 1 the project, 2 its config, 3 the machine."""

    name: str
    ok: bool
    level: Literal["ok", "warn", "fail"]
    detail: str
    fix: str | None = None
    blame: int = 0

    @classmethod
    def from_success(cls, name: str, detail: str) -> Diagnosis:
        return cls(name, True, "ok", detail)

    @classmethod
    def from_warning(cls, name: str, detail: str, fix: str) -> Diagnosis:
        return cls(name, True, "warn", detail, fix)

    @classmethod
    def from_failure(cls, name: str, detail: str, fix: str, blame: int = 1) -> Diagnosis:
        return cls(name, False, "fail", detail, fix, blame)

    @classmethod
    def from_error(cls, name: str, error: DevkitError) -> Diagnosis:
        return cls.from_failure(name, error.message, error.fix, error.exit_code)


class Check(msgspec.Struct):
    """A `Diagnosis` without `level` and `blame`: preflight has no warnings, and exits with 1 for any failure."""

    name: str
    ok: bool
    detail: str
    fix: str | None = None


class PreflightResult(Result, kw_only=True):
    user: str | None
    checks: list[Check]

    def text(self) -> str:
        width = max(len(check.name) for check in self.checks)
        lines = []
        for check in self.checks:
            detail = check.detail + (f"\nfix: {check.fix}" if check.fix else "")
            prefix = f"{'ok' if check.ok else 'FAIL':<4}  {check.name:<{width}}  "
            lines.append(prefix + indent(detail, " " * len(prefix)).lstrip())
        failure_count = sum(not check.ok for check in self.checks)
        summary = f"not ready: {failure_count} of {len(self.checks)} checks failed" if failure_count else "ready"
        return "\n".join([*lines, summary])


class DoctorResult(Result):
    checks: list[Diagnosis]

    def text(self) -> str:
        rows: list[tuple[str, str, str]] = []
        for check in self.checks:
            rows.append((check.level.replace("fail", "FAIL"), check.name, check.detail))
            if check.fix:
                rows.append(("", "", f"fix: {check.fix}"))
        return "\n".join(format_columns(rows))

    def exit_code(self) -> int:
        return max(check.blame for check in self.checks)
