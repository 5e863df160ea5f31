from devkit.automation.condition import Condition
from devkit.core.errors import ProjectError
lazy from devkit.automation.step_context import StepContext

_MAX_LISTED_ERRORS = 5


def _verify_no_errors(context: StepContext) -> None:
    if errors := list(context.session.errors):
        listing = "\n".join(f"  {error}" for error in errors[:_MAX_LISTED_ERRORS])
        message = f"expected no-errors, but there {'were' if len(errors) > 1 else 'was'} {len(errors)}:\n{listing}"
        raise ProjectError("expectation-failed", message, "devkit logs --errors")


NO_ERRORS = Condition(name="no-errors", verify=_verify_no_errors)
