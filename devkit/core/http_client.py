"""HTTP requests to servers on this machine, through httpx2.

Requests go to httpx2's transport without an `httpx2.Client`, so no proxy variable is read, no cookie is stored and no
redirect is followed. Each request has a connection of its own. Certificates are not verified.
"""

import math
import re
import socket
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from functools import cache, lru_cache
from typing import Any, NamedTuple
lazy import ssl

lazy import httpx2

from devkit.core.cancellation import CancellationToken
from devkit.core.context import get_cancellation_token
from devkit.core.lazy_imports import defer_imports_of

_FINAL_STATUS_LINE = re.compile(rb"(?:\A\s*|\n)HTTP/\d(?:\.\d)? +([2-9]\d\d)\b.*", re.I)
_MAX_HEAD_BYTES = 262_144
_MAX_BODY_PAUSES = 20  # limits the whole body to this multiple of `max_body_pause`


class RequestError(OSError):
    """No response arrived: the connection failed or closed, or the timeout expired."""


class NotHttpError(RequestError):
    """The server sent something other than an HTTP response."""


class Origin(NamedTuple):
    scheme: str
    host: str  # the address to connect to; `Host` is `localhost:PORT` unless the request sets it
    port: int


class Response(NamedTuple):
    status: int
    headers: list[tuple[bytes, bytes]]
    body: bytes  # not decompressed
    is_complete: bool  # False if a limit or an error cut `body` short

    def get_header_values(self, name: str) -> list[str]:
        return [value.decode("latin-1") for key, value in self.headers if key.lower() == name.lower().encode()]


def preload() -> None:
    """Import httpx2 and create the TLS context, for a caller that is idle now and sends a request later."""
    _get_tls_context()


def send_request(
    origin: Origin,
    target: str,
    *,
    timeout: float,
    max_body_bytes: int,
    method: str = "GET",
    headers: Mapping[str, str] = {},
    connect_timeout: float = math.inf,
    max_body_pause: float = math.inf,
    on_connect: Callable[[int], object] = lambda local_port: None,
    cancellation: CancellationToken | None = None,
) -> Response:
    """Request `target`, a percent-encoded path and query, and return the response or raise `RequestError`.

    `timeout` limits the whole exchange, however slowly the server sends. `connect_timeout` limits the TCP and TLS
    handshakes. The body ends after `max_body_bytes`, or when nothing has arrived for `max_body_pause` seconds.
    `cancellation` defaults to the current command's token.
    """
    # A shared transport would lock and scan its pool twice for each of many concurrent requests.
    transport = httpx2.HTTPTransport(verify=_get_tls_context(), trust_env=False)
    connection = _ConnectionMonitor(timeout, on_connect)
    extensions = {
        "target": target.encode(),
        "timeout": {"connect": min(timeout, connect_timeout), "write": timeout},
        "sni_hostname": "localhost",
        "trace": connection.handle_trace_event,
    }
    all_headers = {"Host": f"localhost:{origin.port}", "Accept-Encoding": "identity", "Connection": "close", **headers}
    with transport, ExitStack() as stack:
        stack.enter_context((cancellation or get_cancellation_token()).interrupt_with(connection.abort))
        try:
            request = httpx2.Request(method, _build_url(origin), headers=all_headers, extensions=extensions)
            response = stack.enter_context(closing(transport.handle_request(request)))
        except httpx2.RemoteProtocolError as error:
            if connection.head_bytes:
                return _parse_malformed_response(bytes(connection.head_bytes), max_body_bytes)
            raise RequestError(str(error)) from error
        except (httpx2.TransportError, httpx2.InvalidURL) as error:
            raise RequestError(str(error) or type(error).__name__) from error
        connection.start_body(max_body_pause)
        return Response(response.status_code, response.headers.raw, *_read_body(response, max_body_bytes))


@cache
def _get_tls_context() -> ssl.SSLContext:
    """With `verify=False` it loads no certificate store, which would take tens of milliseconds. Imports httpcore2."""
    with defer_imports_of("httpcore2", "httpcore2._backends.anyio", "httpcore2._ssl"):
        context = httpx2.create_ssl_context(verify=False, trust_env=False)
        httpx2.HTTPTransport(verify=context).close()  # imports the synchronous pool and its HTTP parser
    return context


@lru_cache(maxsize=64)
def _build_url(origin: Origin) -> httpx2.URL:
    return httpx2.URL(scheme=origin.scheme, host=origin.host, port=origin.port)


class _ConnectionMonitor:
    """Adds a total deadline and cancellation to one request. httpx2's own timeouts apply to each read separately."""

    def __init__(self, timeout: float, on_connect: Callable[[int], object]) -> None:
        self.head_bytes: bytearray | None = bytearray()  # all that has arrived, until the head is parsed
        self._deadline = time.monotonic() + timeout
        self._max_pause = math.inf
        self._on_connect = on_connect
        self._socket: socket.socket | None = None
        self._is_aborted = False

    def handle_trace_event(self, name: str, details: Mapping[str, Any]) -> None:
        """httpx2's `trace` extension, which hands out the network stream before the request is sent."""
        if name not in ("connection.connect_tcp.complete", "connection.start_tls.complete"):
            return
        stream = details["return_value"]
        self._socket = stream.get_extra_info("socket")
        read_stream = stream.read
        stream.read = lambda max_bytes, timeout: self._read_before_deadline(read_stream, max_bytes)
        with suppress(OSError):
            self._on_connect(stream.get_extra_info("client_addr")[1])
        if self._is_aborted:
            self.abort()

    def start_body(self, max_pause: float) -> None:
        self.head_bytes = None
        self._max_pause = max_pause
        self._deadline = min(self._deadline, time.monotonic() + _MAX_BODY_PAUSES * max_pause)

    def abort(self) -> None:
        self._is_aborted = True
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def _read_before_deadline(self, read_stream: Callable[[int, float], bytes], max_bytes: int) -> bytes:
        if (remaining_seconds := self._deadline - time.monotonic()) <= 0:
            raise httpx2.ReadTimeout("timed out")
        data = read_stream(max_bytes, min(remaining_seconds, self._max_pause))
        if self.head_bytes is not None and len(self.head_bytes) < _MAX_HEAD_BYTES:
            self.head_bytes += data
        return data


def _read_body(response: httpx2.Response, max_bytes: int) -> tuple[bytes, bool]:
    """At most `max_bytes` of the body, and whether that is all of it."""
    body = bytearray()
    with suppress(httpx2.TransportError):
        for chunk in response.iter_raw():
            body += chunk
            if len(body) > max_bytes:
                break
        else:
            return bytes(body), True
    return bytes(body[:max_bytes]), False


def _parse_malformed_response(data: bytes, max_body_bytes: int) -> Response:
    """Browsers accept heads that httpx2 rejects, such as one with a space in a header's name."""
    if not (status_line := _FINAL_STATUS_LINE.search(data)) or data.lstrip()[:5].upper() != b"HTTP/":
        raise NotHttpError("the server does not speak HTTP")
    head, *body = re.split(rb"\n\r?\n", data[status_line.end() :], maxsplit=1)
    fields = [line.partition(b":") for line in head.splitlines()]
    headers = [(name.strip(), value.strip()) for name, colon, value in fields if colon]
    return Response(int(status_line[1]), headers, b"".join(body)[:max_body_bytes], is_complete=False)
