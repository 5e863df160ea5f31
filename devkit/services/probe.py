"""Health probes. Each runs in a thread, so that its caller can keep checking timeouts and the server's CPU use."""

import math
import re
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, NamedTuple
from urllib.parse import quote

from devkit.core import http_client
from devkit.core.cancellation import CancellationToken, CommandCancelled
from devkit.core.http_client import NotHttpError, Origin, RequestError

_REQUEST_TIMEOUT_SECONDS = 3600  # the caller cancels the probe before this
_TLS_HANDSHAKE_TIMEOUT_SECONDS = 2  # a plain HTTP server may wait for a line ending that a handshake does not contain
# The body is read because many servers log a broken pipe otherwise, but a slow one is not waited for.
_MAX_BODY_PAUSE_SECONDS = 0.05
_MAX_BODY_BYTES = 5_000_000
_HTML_TAG = re.compile(rb"<(?:!doctype html|html|head|body|script)\b", re.I)
_HTML_SNIFF_BYTES = 2000


class ProbeResult(NamedTuple):
    # `passed` for HTTP means any response. `unreachable`: nothing listens, or the connection closed with no response.
    kind: Literal["passed", "failed", "unreachable"]
    detail: str = ""
    status: int = 0  # of the HTTP response; 0 if there is none
    scheme: str = "http"
    is_page: bool = False  # an HTML document or a redirect; an API returns data, plain text or 404
    timed_out: bool = False  # the health command was killed before it finished


PASSED = ProbeResult("passed")
UNREACHABLE = ProbeResult("unreachable")


def accepts_connections(host: str, port: int) -> bool:
    for address in ("127.0.0.1", "::1") if host == "localhost" else (host,):
        with suppress(OSError):
            socket.create_connection((address, port), 1).close()
            return True
    return False


class Probe:
    """Calls `check` in a new thread."""

    def __init__(self, check: Callable[[Probe], ProbeResult]) -> None:
        self.cancellation = CancellationToken()
        self.local_port: int | None = None  # of its current connection
        self.connect_time: float | None = None
        self._done_event = threading.Event()
        self._result = UNREACHABLE
        threading.Thread(target=self._run_check, args=(check,), daemon=True).start()

    def _run_check(self, check: Callable[[Probe], ProbeResult]) -> None:
        try:
            self._result = check(self)
        except (Exception, CommandCancelled) as error:
            self._result = ProbeResult("unreachable", str(error))
        self._done_event.set()

    def wait_for_result(self, timeout: float) -> ProbeResult | None:
        return self._result if self._done_event.wait(timeout) else None

    def request_status(self, origin: Origin, path: str) -> ProbeResult:
        """Send `GET path`. A TLS server answers plain HTTP with garbage, a disconnect or 400, so try both schemes."""
        try:
            result = self._send_request(origin, path)
            if result.status != 400 or origin.scheme == "https":
                return result
        except NotHttpError:
            result = ProbeResult("unreachable", "it does not speak HTTP")
        except RequestError:
            result = UNREACHABLE
        with suppress(RequestError):
            return self._send_request(origin._replace(scheme="https" if origin.scheme == "http" else "http"), path)
        return result

    def _send_request(self, origin: Origin, path: str) -> ProbeResult:
        response = http_client.send_request(
            origin,
            quote(path, safe="/?=&%:@+,;"),
            headers={"Accept": "text/html,*/*", "User-Agent": "devkit"},
            timeout=_REQUEST_TIMEOUT_SECONDS,
            connect_timeout=_TLS_HANDSHAKE_TIMEOUT_SECONDS if origin.scheme == "https" else math.inf,
            max_body_bytes=_MAX_BODY_BYTES,
            max_body_pause=_MAX_BODY_PAUSE_SECONDS,
            on_connect=self._set_local_port,
            cancellation=self.cancellation,
        )
        status = response.status
        is_page = 300 <= status < 400 or (status != 404 and bool(_HTML_TAG.search(response.body, 0, _HTML_SNIFF_BYTES)))
        return ProbeResult("passed", f"GET {path} gives {status}", status, origin.scheme, is_page)

    def _set_local_port(self, port: int) -> None:
        self.local_port, self.connect_time = port, time.monotonic()
