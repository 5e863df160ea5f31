from devkit.automation.command import Command, StepSender
from devkit.automation.options import SCHEME, SERVICE, VIEWPORT
lazy from devkit.automation.step_messages import StepResult


def open(self: StepSender, /, path: str = "/", **options: str | float) -> StepResult:
    return self.step("open", path, **options)


OPEN = Command(
    name="open",
    usage="[PATH|URL]",
    summary="load a page and show its first lines",
    synonyms=("goto", "navigate", "visit"),
    options=(VIEWPORT, SCHEME, SERVICE),
    method=open,
    get_page_path=lambda step: step.value,
    navigates=True,
    resets_page=True,
    opens_page=True,
)
