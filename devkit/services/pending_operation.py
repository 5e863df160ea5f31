"""An operation that must ensure the services before it can finish, as a value. Its receiver chooses how to ensure."""

from collections.abc import Callable

from devkit.project import Project
from devkit.services.ensure import apply_plan, plan_and_apply
from devkit.services.plan import EnsureOptions, EnsurePlan, plan_ensure
from devkit.services.results import EnsureResult


class PendingOperation[T]:
    def __init__(self, project: Project, options: EnsureOptions, continuation: Callable[[EnsureResult], T]) -> None:
        self._project, self._options, self._continuation = project, options, continuation

    def complete(self) -> T:
        """Start or restart whatever is needed, and finish the operation."""
        return self._continuation(plan_and_apply(self._project, self._options))

    def complete_if_ready(self) -> T | EnsurePlan:
        """Finish the operation if the services need no change. Otherwise return the plan, with nothing done."""
        plan = plan_ensure(self._project, self._options)
        return plan if plan.actions else self._continuation(apply_plan(plan))


def complete_operation[T](outcome: T | PendingOperation[T]) -> T:
    return outcome.complete() if isinstance(outcome, PendingOperation) else outcome
