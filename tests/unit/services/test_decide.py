import pytest

from devkit.services.decide import ServiceObservation, decide_action


@pytest.mark.parametrize(
    ("state", "action", "without_restarts"),
    [
        ("stopped", "start", "start"),
        ("starting", "await", "await"),
        ("healthy", "reuse", "reuse"),
        ("stale", "restart", "report"),
        ("dead", "restart", "restart"),
        ("frozen", "restart", "report"),
        ("silent", "restart", "report"),
        ("failing", "restart", "report"),
        ("erroring", "report", "report"),
    ],
)
def test_each_state_has_its_action(state, action, without_restarts):
    assert decide_action(ServiceObservation(state, "")) == action
    assert decide_action(ServiceObservation(state, ""), may_restart=False) == without_restarts
