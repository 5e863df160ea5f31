"""Adds the server's side to an observation: tracebacks for failed requests, and errors in the log."""

import html
import re

from msgspec.structs import replace

from devkit.browser import tracebacks
from devkit.browser.tab import Tab
from devkit.core.log import reader
from devkit.project import Project
from devkit.verdicts.observation import CODE_RESOURCE_TYPES, FailedRequest, PageObservation, ServerLogExcerpt

_MAX_TRACEBACKS = 10
_MAX_BODY_LENGTH = 5000
_MAX_EXCERPT_LINES = 8
_PAGE_TEXT_TIMEOUT_SECONDS = 1
_BODY_TIMEOUT_SECONDS = 2
_TITLE = re.compile(r"<title>([^<]*)", re.I)


async def add_server_details(
    observation: PageObservation, tab: Tab, project: Project, log_cursor: reader.Cursor
) -> PageObservation:
    """Sets `server_detail` on each server failure: the traceback logged after `log_cursor`, else the response body."""
    document = observation.document
    has_document_failed = document.is_new and document.is_first_party and document.status >= 500
    requests = [request for request in observation.failed_requests if _may_have_detail(request, observation)]
    request_urls = list(dict.fromkeys(request.url for request in requests))
    urls = [document.url, *request_urls] if has_document_failed else request_urls
    if not urls:
        return observation
    logged = await tracebacks.wait_for_tracebacks(project, log_cursor, urls[:_MAX_TRACEBACKS])
    if has_document_failed:
        detail = logged.get(document.url) or observation.page.overlay or await _read_page_text(tab)
        document = replace(document, server_detail=detail)
    details = {url: logged.get(url) or await _read_error_body(tab, url) for url in request_urls}
    failed_requests = tuple(
        replace(request, server_detail=details[request.url]) if request in requests else request
        for request in observation.failed_requests
    )
    return replace(observation, document=document, failed_requests=failed_requests)


def read_server_errors(project: Project, log_cursor: reader.Cursor) -> tuple[ServerLogExcerpt | None, reader.Cursor]:
    """The errors that services logged after `log_cursor`, and the cursor to continue from."""
    lines, next_cursor = reader.read_lines(project.log_path, log_cursor)
    errors = reader.filter_errors(line for line in lines if line.tag not in ("browser", "devkit"))
    if not errors:
        return None, next_cursor
    return ServerLogExcerpt(errors[-1].tag, reader.format_excerpt(errors, _MAX_EXCERPT_LINES)), next_cursor


def _may_have_detail(request: FailedRequest, observation: PageObservation) -> bool:
    if 0 < request.status < 500 or "REFUSED" in request.error:
        return False
    if request.resource_type in CODE_RESOURCE_TYPES:
        return request.is_first_party and not observation.page.overlay  # an overlay shows the compile error
    return request.is_server_failure


async def _read_page_text(tab: Tab) -> str:
    expression = f"document.body.innerText.trim().slice(0, {_MAX_BODY_LENGTH})"
    return await tab.try_call(tab.evaluate(expression), _PAGE_TEXT_TIMEOUT_SECONDS) or ""


async def _read_error_body(tab: Tab, url: str) -> str:
    if not (response := tab.network.error_responses.get(url)):
        return ""
    data = await tab.try_call(response.body(), _BODY_TIMEOUT_SECONDS) or b""
    body = data[:_MAX_BODY_LENGTH].decode(errors="replace")
    if "html" not in response.headers.get("content-type", ""):
        return body.strip()
    title = _TITLE.search(body)  # a debug page names the error there
    return " ".join(html.unescape(title[1]).split()) if title else ""
