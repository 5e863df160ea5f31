import pytest

from devkit.automation.effects import ControlReading, ControlStatus, Outcome, decide_outcome
from devkit.automation.locator import ElementState
from devkit.automation.text_input import classify_field


@pytest.mark.parametrize(
    ("status", "without_reaction", "with_reaction"),
    [
        (ControlStatus.MATCHES, Outcome.CONFIRMED, Outcome.CONFIRMED),
        (ControlStatus.TRANSFORMED, Outcome.UNKNOWN, Outcome.UNKNOWN),
        (ControlStatus.UNOBSERVABLE, Outcome.UNKNOWN, Outcome.UNKNOWN),
        (ControlStatus.RESET, Outcome.CONTRADICTED, Outcome.UNKNOWN),
        (ControlStatus.REJECTED, Outcome.CONTRADICTED, Outcome.CONTRADICTED),
    ],
)
def test_a_reaction_of_the_page_matters_only_for_a_control_that_reset(status, without_reaction, with_reaction):
    assert decide_outcome(ControlReading(status), has_page_changed=False) is without_reaction
    assert decide_outcome(ControlReading(status), has_page_changed=True) is with_reaction
    assert decide_outcome(ControlReading(status, has_side_effect=True), has_page_changed=False) is with_reaction


def create_state(value):
    return ElementState(1, "textbox", "textbox", value=value, displayed_value=value)


@pytest.mark.parametrize(
    ("verb", "text", "before", "after", "was_accepted", "expected"),
    [
        ("fill", "555010", "", "(555) 010", True, ControlStatus.MATCHES),
        ("fill", "5", "", "5.00", True, ControlStatus.MATCHES),
        ("type", "fé", "ca", "café", True, ControlStatus.MATCHES),
        ("fill", "a1b2", "", "12", True, ControlStatus.TRANSFORMED),
        ("fill", "5550101", "+1 5550101", "+1 5550101", False, ControlStatus.TRANSFORMED),
        ("fill", "", "+1 ", "+1 ", False, ControlStatus.TRANSFORMED),
        ("fill", "1234", "", "", True, ControlStatus.RESET),
        ("fill", "1234", "", "", False, ControlStatus.REJECTED),
        ("type", "b", "a", "a", True, ControlStatus.RESET),
        ("fill", "abc", "x", "x", False, ControlStatus.REJECTED),
        ("type", "x", "x", "x", False, ControlStatus.REJECTED),
        ("type", "hello\n", "", "", True, ControlStatus.UNOBSERVABLE),
    ],
)
def test_a_field_is_classified_by_its_values_before_and_after(verb, text, before, after, was_accepted, expected):
    states = create_state(before), create_state(after)
    assert classify_field(*states, text, verb == "fill", was_accepted=was_accepted) is expected
