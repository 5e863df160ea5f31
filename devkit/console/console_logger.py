"""Converts reports to entries and writes them to the log in arrival order.

Mapping a stack fetches source maps from the server, so reports wait in a queue. A report whose deadline passes is
written with the browser's unmapped locations.
"""

import asyncio
import re
import time
from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial
from http import HTTPStatus
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from devkit.console import sourcemaps, stack
from devkit.console.entry import ConsoleEntry, ConsoleReport, RequestFailure
from devkit.console.page_server import PageServer
from devkit.console.sourcemaps import SourceMap
from devkit.console.stack import StackFrame
from devkit.core.log.writer import strip_control_codes
from devkit.project import Project

LOG_TAG = "browser"
SOURCE_MAP_TIMEOUT_SECONDS = 2
# Higher than the per-page limit in hooks.js. This one covers reload loops, workers and multiple tabs.
_BUCKET_CAPACITY = 2_000
_TOKENS_PER_SECOND = 50
_MAX_MESSAGE_LENGTH = 20_000
_MAX_MESSAGE_LINES = 200
_MAX_SOURCE_MAPS_PER_REPORT = 8
_SOURCE_MAP_CACHE_SIZE = 32
_TRUNCATION_MARKER = re.compile(r"(…\[\d+ more\])")
_STATUS_PHRASES = {status.value: f" ({status.phrase})" for status in HTTPStatus}


class _QueuedReport(NamedTuple):
    report: ConsoleReport | Awaitable[ConsoleReport]
    origin: str
    deadline: float
    on_logged: Callable[[ConsoleEntry], None]


class _TokenBucket:
    def __init__(self) -> None:
        self._tokens: float = _BUCKET_CAPACITY
        self._refilled_at = time.monotonic()

    def try_acquire(self) -> bool:
        now = time.monotonic()
        self._tokens, self._refilled_at = (
            min(_BUCKET_CAPACITY, self._tokens + (now - self._refilled_at) * _TOKENS_PER_SECOND),
            now,
        )
        if self._tokens < 1:
            return False
        self._tokens -= 1
        return True


class ConsoleLogger:
    def __init__(self, get_project: Callable[[], Project]) -> None:
        self._get_project = get_project
        self._queue: deque[_QueuedReport | asyncio.Future[None]] = deque()
        self._worker: asyncio.Task[None] | None = None
        self._source_maps: dict[tuple[float, int, str], asyncio.Future[SourceMap | None]] = {}
        self._buckets = (_TokenBucket(), _TokenBucket())
        self._dropped_count = 0

    def try_acquire(self, level: str) -> bool:
        """Return whether the rate limit allows a message of `level`. Call once before each `add_report`."""
        if self._buckets[level == "error"].try_acquire():
            return True
        if not self._dropped_count:
            asyncio.get_running_loop().call_later(1, self._report_dropped)
        self._dropped_count += 1
        return False

    def add_report(
        self,
        report: ConsoleReport | Awaitable[ConsoleReport],
        origin: str,
        on_logged: Callable[[ConsoleEntry], None] = lambda entry: None,
    ) -> None:
        """Queue `report` from a page on `origin`. An awaitable keeps its position, and must have its own timeout."""
        self._queue.append(_QueuedReport(report, origin, time.monotonic() + SOURCE_MAP_TIMEOUT_SECONDS, on_logged))
        if not self._worker or self._worker.done():
            self._worker = asyncio.create_task(self._process_queue())

    async def flush(self) -> None:
        """Wait until all queued reports are in the log."""
        self._report_dropped()
        if self._worker and not self._worker.done():
            self._queue.append(barrier := asyncio.get_running_loop().create_future())
            await asyncio.wait([barrier, self._worker], return_when=asyncio.FIRST_COMPLETED)

    def _report_dropped(self) -> None:
        if self._dropped_count:
            self.add_report(ConsoleReport(dropped=self._dropped_count), "")
            self._dropped_count = 0

    async def _process_queue(self) -> None:
        while self._queue:
            item = self._queue.popleft()
            if isinstance(item, asyncio.Future):
                item.set_result(None)
                continue
            report = item.report if isinstance(item.report, ConsoleReport) else await item.report
            project = self._get_project()
            entry = await self._build_entry(project, report, item)
            project.append_log(LOG_TAG, entry.format_log_text())
            item.on_logged(entry)

    async def _build_entry(self, project: Project, report: ConsoleReport, item: _QueuedReport) -> ConsoleEntry:
        if report.dropped:
            return ConsoleEntry("console", "warn", f"dropped {report.dropped} messages: the page logs too fast")
        if report.request:
            return _build_request_entry(project, report.request)
        text = _sanitize_text(project, report.text)
        error_frames = stack.parse_frames(text)
        call_frames = stack.parse_frames(report.stack[:_MAX_MESSAGE_LENGTH])
        # An exception's own stack is more precise than its handler's. Mapping may show the first frames to be wrappers.
        frames = error_frames + call_frames if report.kind == "exception" else call_frames
        candidates = [frame for frame in frames if not frame.is_library][:3]
        server = PageServer(project, item.origin)
        source_maps = await self._load_source_maps(server, report.load, candidates + error_frames, item.deadline)
        resolve_frame = partial(_resolve_frame, server, source_maps)
        call_site = next((frame for frame in map(resolve_frame, candidates) if not frame.is_library), None)
        source = f"{call_site.location}:{call_site.line}" if call_site else ""
        return ConsoleEntry(
            report.kind,
            report.level,
            project.mask(strip_control_codes(stack.rewrite_stacks(text, resolve_frame))),
            project.mask(strip_control_codes(source)).replace("\n", " "),
        )

    async def _load_source_maps(
        self, server: PageServer, load: float, frames: list[StackFrame], deadline: float
    ) -> dict[str, SourceMap]:
        """Return, by script URL, the maps for the app's `frames` that load before `deadline`."""
        script_urls = dict.fromkeys(frame.location for frame in frames if not frame.is_library)
        mappable_urls = islice(filter(sourcemaps.may_have_map, script_urls), _MAX_SOURCE_MAPS_PER_REPORT)
        futures = {url: self._load_source_map(server, load, url) for url in mappable_urls}
        if pending := [future for future in futures.values() if not future.done()]:
            await asyncio.wait(pending, timeout=max(0, deadline - time.monotonic()))
        return {url: source_map for url, future in futures.items() if future.done() and (source_map := future.result())}

    def _load_source_map(self, server: PageServer, load: float, url: str) -> asyncio.Future[SourceMap | None]:
        """Return the map for `url`, cached for one page `load`, or for 200 ms if hot reload can change it."""
        key = (load, int(time.monotonic() * 5) if sourcemaps.is_evaluated(url) else 0, url)
        if key in self._source_maps:
            future = self._source_maps.pop(key)
        else:
            future = asyncio.ensure_future(asyncio.to_thread(sourcemaps.fetch_source_map, url, server))
        self._source_maps[key] = future
        if len(self._source_maps) > _SOURCE_MAP_CACHE_SIZE:
            del self._source_maps[next(iter(self._source_maps))]
        return future


def _resolve_frame(server: PageServer, source_maps: dict[str, SourceMap], frame: StackFrame) -> StackFrame:
    if source_map := source_maps.get(frame.location):
        frame = source_map.map_frame(frame)
    elif not sourcemaps.may_have_map(frame.location):
        # An inline script's line is a line of the served page, and need not match any file.
        return frame._replace(location=frame.location.removeprefix(server.origin))
    return frame._replace(location=server.resolve_source_path(frame.location))


def _build_request_entry(project: Project, failure: RequestFailure) -> ConsoleEntry:
    failure = replace(failure, url=_sanitize_text(project, failure.url), error=_sanitize_text(project, failure.error))
    return ConsoleEntry("request", "error", _sanitize_text(project, _describe_failure(failure)), request=failure)


def _describe_failure(failure: RequestFailure) -> str:
    outcome = f"{failure.status}{_STATUS_PHRASES.get(failure.status, '')}" if failure.status else failure.error
    return f"{failure.method or 'document'} {failure.url} {outcome}"


def _sanitize_text(project: Project, text: str) -> str:
    """Return `text` masked, truncated and without control codes or the start of a truncated secret."""
    mask = project.mask
    text = mask(strip_control_codes(text.encode(errors="replace").decode()))
    truncated = "\n".join(text[:_MAX_MESSAGE_LENGTH].split("\n")[:_MAX_MESSAGE_LINES])
    parts = _TRUNCATION_MARKER.split(
        truncated if truncated == text else f"{truncated}…[{len(text) - len(truncated)} more]"
    )
    parts[:-1:2] = [part[: mask.find_safe_end(part)] for part in parts[:-1:2]]
    return "".join(parts)
