"""Extracts announced ports, health matches and reloader crashes from a starting service's log."""

import re
import time
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from devkit.core.log import reader, writer
from devkit.frameworks import registry
from devkit.project import Checkout
from devkit.services.service_spec import ServiceSpec

_PORT = re.compile(r"(?:\bport\b\W{0,3}|(?:^|\s|\]|\.\d{1,3}|[a-z]|:):|\b(?:on|at) )(\d{2,5})\b", re.I)
_AUXILIARY_PORT = re.compile(r"debugger|inspector|wss?://|metrics|prometheus|live-?reload|\bjmx\b|\bhmr\b", re.I)
_PAGE_URL_LABEL = re.compile(r"\bLocal\b\W+http")  # how dev servers mark the address of their pages
_MAX_PORTS = 1000


def read_recent_lines(checkout: Checkout, tag: str, after: reader.Cursor) -> list[reader.Line]:
    """Return the last log lines with `tag` that follow the cursor `after`."""
    return reader.read_last_lines(checkout.log_path, after, 200, [tag])[0]


def has_reloader_crash(lines: list[reader.Line]) -> bool:
    """Whether the last second of `lines` reports that the app has exited and its reloader waits for an edit."""
    with suppress(IndexError, ValueError):
        start_time = writer.format_timestamp(datetime.fromisoformat(lines[-1].time).timestamp() - 1)
        crash_pattern = re.compile(registry.build_log_pattern(lambda logs: logs.reloader_crash))
        return any(line.time >= start_time and crash_pattern.search(line.text) for line in lines)
    return False


class _Announcement(NamedTuple):
    is_unlabelled: bool  # its line did not label it as the address of the pages
    time: float


class StartupLogScanner:
    """Reads the log of the service `spec` from `cursor` on, for its `health.log` pattern and for ports."""

    def __init__(self, checkout: Checkout, spec: ServiceSpec, cursor: reader.Cursor) -> None:
        self._path, self._spec, self._cursor = checkout.log_path, spec, cursor
        self._announcements: dict[int, _Announcement] = {}
        self._previous_text = ""
        self.health_log_matched = False
        self.page_ports: dict[int, None] = {}  # an ordered set

    def read_new_lines(self) -> None:
        lines, self._cursor = reader.read_lines(self._path, self._cursor)
        health = self._spec.health
        for text in (line.text for line in lines if line.tag == self._spec.tag):
            if health.kind == "log":  # a line that was printed with a pause in it is logged as two
                candidates = (text, self._previous_text + text)
                self.health_log_matched |= any(re.search(health.target, each) for each in candidates)
                self._previous_text = text
            if len(self._announcements) < _MAX_PORTS and not _AUXILIARY_PORT.search(text):
                ports, has_label = set(map(int, _PORT.findall(text[:500]))), _PAGE_URL_LABEL.search(text)
                self.page_ports |= dict.fromkeys(ports if has_label else ())
                for port in ports - self._spec.other_ports:
                    self._announcements.setdefault(port, _Announcement(not has_label, time.monotonic()))

    def list_announced_ports(self, *, immediately: bool = False) -> list[int]:
        """Return the numbers in the log that may be the service's port, the most likely first.

        Unless `immediately`, a port counts only after a delay, since the service may still bind its leased port. The
        delay is longer if its command mentions $PORT, and for an unlabelled port.
        """
        labelled_delay, unlabelled_delay = (2, 10) if self._spec.settings.mentions_port else (0.3, 1)
        now = time.monotonic()
        return [
            port
            for port, announcement in sorted(self._announcements.items(), key=lambda item: item[1])
            if immediately
            or now - announcement.time >= (unlabelled_delay if announcement.is_unlabelled else labelled_delay)
        ]

    def demote_port(self, port: int) -> None:
        """Rank `port` after the other announced ports."""
        self.page_ports.pop(port, None)
        self._announcements[port] = _Announcement(True, time.monotonic())
