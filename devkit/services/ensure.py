"""Ensure for a whole checkout. `plan.plan_ensure` only reads, and `apply_plan` takes the lock only if there is work."""

from collections.abc import Iterable

from devkit.project import Project
from devkit.services.apply import ServiceReconciler
from devkit.services.ensure_report import create_ensure_result
from devkit.services.lock import lock_checkout
from devkit.services.plan import EnsureOptions, EnsurePlan
from devkit.services.results import EnsureResult


def ensure_services(project: Project, names: Iterable[str] = (), *, allow_5xx: bool = False) -> EnsureResult:
    """Ensure `names`, or every service. See `EnsureOptions` for `allow_5xx`."""
    project.validate_service_names(names := list(names))
    return plan_and_apply(project, EnsureOptions(names, allow_5xx=allow_5xx))


def apply_plan(plan: EnsurePlan) -> EnsureResult:
    """Return the result of a plan that has no actions from its observations. Any other is planned again and applied."""
    if plan.actions or not plan.environment:
        return plan_and_apply(plan.project, plan.options)
    plan.project.add_git_excludes()
    return create_ensure_result(plan.environment, plan.options, plan.outcomes)


def plan_and_apply(project: Project, options: EnsureOptions) -> EnsureResult:
    """Plan and apply under the checkout's lock."""
    with lock_checkout(project.state_directory, project.context):
        return ServiceReconciler(project, options).reconcile()
