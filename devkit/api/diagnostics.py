"""The report on a machine and a repo."""

from devkit.core.context import OptionalPath
from devkit.diagnostics.report import Diagnosis, DoctorResult
from devkit.project import Checkout
lazy from devkit.diagnostics.doctor import run_doctor

__all__ = ["Diagnosis", "DoctorResult", "doctor"]


def doctor(*, cwd: OptionalPath = None) -> DoctorResult:
    """Check the machine's tools and the repo's config, ignore rules, scripts, skills and AGENTS.md files."""
    return run_doctor(Checkout.discover(cwd))
