"""Finds the traceback that a server logged for a failed request, and reduces it to the app's own frames."""

import asyncio
import re
import time
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from devkit.core.log import reader
from devkit.frameworks import registry
from devkit.frameworks.descriptor import LogSignatures
from devkit.project import Project
from devkit.project.config import RESERVED_NAMES

_HTTP_METHOD = r"\b(?:GET|POST|PUT|PATCH|DELETE)"
_ACCESS_LINE = re.compile(rf"{_HTTP_METHOD} /\S*(?: HTTP/[\d.]+\"| -)? \d{{3}}\b")
_LOG_TIMEOUT_SECONDS = 0.5
_POLL_INTERVAL_SECONDS = 0.04
_MAX_SEARCHED_LINES = 2000
_MAX_LINES = 9
_MAX_LINE_LENGTH = 200


class _LineGroup(NamedTuple):
    is_access_line: bool
    lines: list[str]


async def wait_for_tracebacks(project: Project, since: reader.Cursor, urls: list[str]) -> dict[str, str]:
    """Return the traceback of each of `urls`, or an empty string. A server may respond before it logs."""
    deadline = time.monotonic() + _LOG_TIMEOUT_SECONDS
    previous_blocks = None
    while True:
        lines = [line for line in reader.read_lines(project.log_path, since)[0] if line.tag not in RESERVED_NAMES]
        blocks = {url: select_traceback(lines[-_MAX_SEARCHED_LINES:], unquote(urlsplit(url).path)) for url in urls}
        is_complete = blocks == previous_blocks and all(len(block) > 1 for block in blocks.values())
        if is_complete or time.monotonic() > deadline:
            return {url: format_traceback(block) for url, block in blocks.items()}
        previous_blocks = blocks
        await asyncio.sleep(_POLL_INTERVAL_SECONDS)


def select_traceback(lines: list[reader.Line], path: str) -> list[str]:
    """Return the error in `lines` for the request to `path`. Concurrent requests may have logged others."""
    lines_by_tag: dict[str, list[reader.Line]] = defaultdict(list)
    for line in lines:
        lines_by_tag[line.tag].append(line)
    blocks = [block for tag_lines in lines_by_tag.values() for block in _list_error_blocks(tag_lines)]
    # A reverse proxy may have removed a prefix of the path.
    matching = [block for logged, block in blocks if logged == path or (len(logged) > 1 and path.endswith(logged))]
    candidates = matching or [block for logged, block in blocks if not logged]
    return max(reversed(candidates), key=lambda block: len(block) > 1, default=[])


def format_traceback(block: list[str]) -> str:
    """Drop library frames and noise from `block`, and truncate it at the end that does not name the exception."""
    header = _compile_signature(lambda logs: logs.traceback_header)
    frame = _compile_signature(lambda logs: logs.frame, prefix=r"\s+")
    library_path = _compile_signature(lambda logs: logs.library_path)
    noise = _compile_signature(lambda logs: logs.noise)
    header_indexes = [index for index, text in enumerate(block) if header.match(text)]
    lines, in_library = [], False
    for text in block[max(header_indexes, default=0) :]:
        if frame.match(text) or not text[:1].isspace():
            in_library = bool(frame.match(text) and library_path.search(text))
        if not in_library and not noise.match(text):
            lines.append(re.sub(r"^\s{4,}", "    ", text)[:_MAX_LINE_LENGTH])
    return "\n".join(lines[-_MAX_LINES:] if header_indexes else lines[:_MAX_LINES])


def _list_error_blocks(lines: list[reader.Line]) -> list[tuple[str, list[str]]]:
    """Return each error with its request path, taken from its first line or else from the adjacent access line."""
    path_prefix = registry.build_log_pattern(lambda logs: logs.request_path_prefix)
    request_path = re.compile(rf"(?:{_HTTP_METHOD}|{path_prefix}) (?P<path>/[^\s?\"]*)")
    groups = _group_error_lines(lines, request_path)
    blocks = []
    for index, group in enumerate(groups):
        if not group.is_access_line:
            adjacent = [each for each in groups[max(index - 1, 0) : index + 2] if each.is_access_line]
            # A server logs the access line either always before the error or always after it.
            access_groups = adjacent[:1] if groups[0].is_access_line else adjacent[-1:]
            matches = filter(None, (request_path.search(each.lines[0]) for each in [group, *access_groups]))
            blocks.append((unquote(next((match["path"] for match in matches), "")), group.lines))
    return blocks


def _group_error_lines(lines: list[reader.Line], request_path: re.Pattern[str]) -> list[_LineGroup]:
    final_frame = _compile_signature(lambda logs: logs.final_frame)
    continuation = _compile_signature(lambda logs: logs.continuation)
    error_ids = {id(line) for line in reader.filter_errors(lines)}
    groups: list[_LineGroup] = []
    for text in (line.text for line in lines if id(line) in error_ids):
        is_access_line = bool(_ACCESS_LINE.search(text))
        follows_stack = groups and final_frame.match(groups[-1].lines[-1]) and not continuation.match(text)
        if is_access_line or not groups or groups[-1].is_access_line or follows_stack or request_path.search(text):
            groups.append(_LineGroup(is_access_line, []))
        groups[-1].lines.append(text)
    return groups


def _compile_signature(get_pattern: Callable[[LogSignatures], str], prefix: str = "") -> re.Pattern[str]:
    return re.compile(prefix + registry.build_log_pattern(get_pattern))
