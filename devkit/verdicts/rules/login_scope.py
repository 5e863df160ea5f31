"""The page redirected to a host where the user is not signed in."""

from collections.abc import Iterator

from devkit.verdicts.observation import PageObservation
from devkit.verdicts.rule import RuleMatch, report_problem
from devkit.verdicts.verdict import FindingKind


def check_login_scope(observation: PageObservation) -> Iterator[RuleMatch]:
    if observation.is_outside_login_scope:
        message = f"redirected to {observation.url}, which the session of {observation.user} does not reach"
        yield report_problem(FindingKind.LOGIN, message)
