"""Decides whether an input took effect, from the state of its control and of the page once that has settled."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

lazy from devkit.automation.locator import Element, ElementState

type _ControlReader = Callable[[ElementState], ControlReading]
type _Control = Element


class Outcome(Enum):
    CONFIRMED = auto()
    CONTRADICTED = auto()  # the only outcome that fails a step, with `no-effect`
    UNKNOWN = auto()


class ControlStatus(Enum):
    MATCHES = auto()  # it shows the input
    TRANSFORMED = auto()  # it shows something derived from the input, as a formatting field does
    RESET = auto()  # it is back in its idle state, as after either consuming the input or discarding it
    REJECTED = auto()  # it shows a state that excludes the input
    UNOBSERVABLE = auto()  # it was removed or reused, or does not display what it receives


@dataclass(frozen=True)
class ControlReading:
    status: ControlStatus
    note: str = ""  # for an unknown outcome
    error_message: str = ""  # for a contradiction
    has_side_effect: bool = False  # the command saw a reaction that is not a change to the page, such as a request


@dataclass(frozen=True)
class EffectCheck:
    """Left in `StepContext.effect_check` by a command that sets a control."""

    element: _Control
    read_control: _ControlReader
    fix: str = "look at its handler; if it is meant to refuse, add --allow no-effect"


def decide_outcome(reading: ControlReading, has_page_changed: bool) -> Outcome:
    match reading.status:
        case ControlStatus.MATCHES:
            return Outcome.CONFIRMED
        case ControlStatus.REJECTED:
            return Outcome.CONTRADICTED
        case ControlStatus.RESET:
            return Outcome.UNKNOWN if has_page_changed or reading.has_side_effect else Outcome.CONTRADICTED
        case ControlStatus.TRANSFORMED | ControlStatus.UNOBSERVABLE:
            return Outcome.UNKNOWN
