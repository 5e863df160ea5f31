"""Maps an observation to a decision. It is pure, and the table in docs/ensure.md is its test."""

from typing import Literal, NamedTuple

State = Literal[
    "stopped",  # no process or record
    "starting",  # has not answered yet, and still has time
    "healthy",
    "stale",  # started with another command, directory, env or watched file
    "dead",
    "frozen",  # stopped by a signal
    "silent",  # gives no answer
    "failing",  # the configured health check fails
    "erroring",  # no health is set, and `/` gives 5xx
]
Decision = Literal["start", "await", "reuse", "restart", "report"]


class ServiceObservation(NamedTuple):
    state: State
    reason: str


_DECISIONS: dict[State, Decision] = {
    "stopped": "start",
    "starting": "await",
    "healthy": "reuse",
    "stale": "restart",
    "dead": "restart",
    "frozen": "restart",
    "silent": "restart",
    "failing": "restart",
    "erroring": "report",  # the fault is in the app's code, and a restart would not fix it
}


def decide_action(observation: ServiceObservation, *, may_restart: bool = True) -> Decision:
    action = _DECISIONS[observation.state]
    return "report" if action == "restart" and not may_restart and observation.state != "dead" else action
