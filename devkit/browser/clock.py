"""The clock that a tab's readiness budgets are measured on."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from devkit.browser.budgets import BUDGETS


@dataclass(frozen=True, order=True)
class Deadline:
    page_time: float
    wall_time: float


class PageClock:
    """Page time is monotonic time without the browser's stalls, so that a loaded machine does not use up budgets.

    During a wait, page time pauses when `record_sample` has not been called for `BUDGETS.stall_threshold`. Only the
    caller's timeout is in wall time.
    """

    def __init__(self, get_wall_time: Callable[[], float] = time.monotonic) -> None:
        self.get_wall_time = get_wall_time
        self._stalled_seconds = 0.0
        self._last_sample_time: float | None = None
        self._stall_cutoff_time = 0.0

    def get_time(self) -> float:
        wall_time = self.get_wall_time()
        return wall_time - self._stalled_seconds - self._get_current_stall(wall_time)

    @contextmanager
    def track_stalls(self, timeout_at: float) -> Iterator[None]:
        """Wraps one wait, which times out at the wall time `timeout_at`."""
        self._stall_cutoff_time = timeout_at - BUDGETS.stall_cutoff
        self.record_sample()
        try:
            yield
        finally:
            self.record_sample()
            self._last_sample_time = None

    def record_sample(self) -> float:
        """Notes that the page has responded. Returns the seconds for which it had stalled."""
        wall_time = self.get_wall_time()
        stall_seconds = self._get_current_stall(wall_time)
        self._stalled_seconds += stall_seconds
        self._last_sample_time = wall_time
        return stall_seconds

    def create_deadline(self, seconds: float) -> Deadline:
        return Deadline(self.get_time() + seconds, self.get_wall_time() + seconds)

    def has_passed(self, deadline: Deadline) -> bool:
        """Stalls never extend `deadline` to the timeout, where a harmless long poll would count as unsettled."""
        wall_time = self.get_wall_time()
        if wall_time < deadline.wall_time:
            return False
        return wall_time >= self._stall_cutoff_time or self.get_time() >= deadline.page_time

    def _get_current_stall(self, wall_time: float) -> float:
        if self._last_sample_time is None:
            return 0
        return max(wall_time - self._last_sample_time - BUDGETS.stall_threshold, 0)
