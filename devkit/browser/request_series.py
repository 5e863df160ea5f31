"""Tells the rounds of a poll, which never end, from requests for the pages of a list, which do."""

import re
from dataclasses import dataclass

from devkit.browser.budgets import BUDGETS

_CACHE_BUSTER = re.compile(r"(?<=[?&])(t|_|ts|r|cb|rand\w*|nonce|(no)?cache\w*)=[^&]*|\b1\d{12}\b|\b0\.\d{6,}")
_NUMBERS = re.compile(r"[\da-f-]{16,}|\d+")
_CURSOR_PARAMETER = re.compile(r"poll|[?&](since|last\w*|seq\w*|after|version|rev\w*)=", re.I)
_MAX_SERIES = 5_000
_MAX_COMPARED_BODY_BYTES = 2_000


@dataclass
class RequestSeries:
    """Requests that differ at most in their numbers. Times are page times."""

    url: str
    started_at: float
    last_ended_at: float
    round_count: int = 0
    last_fingerprint: int = 0
    repeat_count: int = 0  # consecutive requests with `last_fingerprint`
    was_last_round_slow: bool = False
    is_long_poll: bool = False


@dataclass(frozen=True)
class SeriesMember:
    series: RequestSeries
    fingerprint: int  # of the URL and the body, without cache busters
    started_at: float
    is_poll_round: bool

    def record_end(self, ended_at: float, was_reported: bool) -> None:
        """`was_reported`: an observation listed the request as still open, or it was exempt from that."""
        series, duration = self.series, ended_at - self.started_at
        is_repeat = self.fingerprint == series.last_fingerprint
        if is_repeat or self.started_at >= series.last_ended_at:  # else it ran in parallel, within one round
            series.round_count += 1
        series.repeat_count = series.repeat_count + 1 if is_repeat else 1
        series.last_fingerprint, series.last_ended_at = self.fingerprint, ended_at
        series.was_last_round_slow = duration > BUDGETS.slow_poll_round
        series.is_long_poll = was_reported and duration > BUDGETS.request


class PollDetector:
    def __init__(self) -> None:
        self._series: dict[object, RequestSeries] = {}

    def add_request(self, method: str, url: str, body: bytes, now: float) -> SeriesMember:
        if len(self._series) > _MAX_SERIES:
            self.clear()
        stable_url = _CACHE_BUSTER.sub("", url)
        body_pattern = _NUMBERS.sub("", body[:_MAX_COMPARED_BODY_BYTES].decode("latin-1"))
        key = (method, _NUMBERS.sub("", stable_url), hash(body_pattern))
        series = self._series.get(key)
        if not series or (now - series.last_ended_at > BUDGETS.request and not series.is_long_poll):
            series = self._series[key] = RequestSeries(url.partition("?")[0], now, now)
        fingerprint = hash((stable_url, body))
        is_repeat = series.last_fingerprint == fingerprint and (series.repeat_count > 1 or series.was_last_round_slow)
        budget = BUDGETS.cursor_series if _CURSOR_PARAMETER.search(stable_url) else BUDGETS.numbered_series
        is_over_budget = series.round_count > 1 and now - series.started_at > budget
        return SeriesMember(series, fingerprint, now, is_repeat or series.is_long_poll or is_over_budget)

    def find_polled_url(self, now: float) -> str:
        """A URL that the page keeps requesting, or an empty string."""
        for series in self._series.values():
            if series.round_count > 1 and now - series.last_ended_at < BUDGETS.request:
                return series.url
        return ""

    def keep_only_long_polls(self) -> None:
        self._series = {key: series for key, series in self._series.items() if series.is_long_poll}

    def clear(self) -> None:
        self._series.clear()
