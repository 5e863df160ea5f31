import pytest

from devkit.browser.clock import PageClock


class WallClock:
    time = 100.0

    def get_time(self):
        return self.time


@pytest.fixture
def wall():
    return WallClock()


@pytest.fixture
def clock(wall):
    return PageClock(wall.get_time)


def test_page_time_pauses_during_a_stall_and_runs_between_waits(wall, clock):
    with clock.track_stalls(timeout_at=200):
        wall.time += 4
        assert clock.get_time() == 100.5
        assert clock.record_sample() == 3.5
    wall.time += 10
    assert clock.get_time() == 110.5


def test_a_stall_extends_a_deadline_by_its_length(wall, clock):
    with clock.track_stalls(timeout_at=200):
        deadline = clock.create_deadline(1)
        wall.time += 4
        clock.record_sample()
        assert not clock.has_passed(deadline)
        wall.time += 0.5
        assert clock.has_passed(deadline)


def test_a_stall_does_not_extend_a_deadline_to_the_timeout(wall, clock):
    with clock.track_stalls(timeout_at=110):
        early_deadline, late_deadline = clock.create_deadline(3), clock.create_deadline(12)
        wall.time += 9
        assert clock.has_passed(early_deadline) and not clock.has_passed(late_deadline)
