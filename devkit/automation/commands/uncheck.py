from devkit.automation.command import Command, StepSender
from devkit.automation.commands.check import set_checked
lazy from devkit.automation.step_messages import StepResult


def uncheck(self: StepSender, /, target: str, **options: str | float) -> StepResult:
    return self.step("uncheck", target, **options)


UNCHECK = Command(
    name="uncheck",
    usage="TARGET",
    summary="turn it off",
    method=uncheck,
    run=lambda context: set_checked(context, False),
    acts=True,
)
