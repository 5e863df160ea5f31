import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from devkit.core import http_client
from devkit.core.cancellation import CancellationToken, CommandCancelled
from devkit.core.http_client import NotHttpError, Origin, RequestError


@contextmanager
def serve(respond, request_count=1):
    """Yields the origin of a server that calls `respond(connection)` for each request, and the requests so far."""
    requests = []

    def accept_requests():
        for _ in range(request_count):
            with server.accept()[0] as connection, suppress(OSError):
                requests.append(connection.recv(65_536))
                respond(connection)

    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(1) as pool:
        server.settimeout(30)
        future = pool.submit(accept_requests)
        yield Origin("http", *server.getsockname()), requests
        future.result()


def send_request(origin, target="/", **options):
    return http_client.send_request(origin, target, **{"timeout": 30, "max_body_bytes": 1000, **options})


def fetch_bytes(data, **options):
    with serve(lambda connection: connection.sendall(data)) as (origin, _):
        return send_request(origin, **options)


def test_no_proxy_is_used_no_cookie_is_stored_and_no_redirect_is_followed(monkeypatch):
    data = b"HTTP/1.1 302 Found\r\nLocation: /next\r\nSet-Cookie: a=1\r\nset-cookie: b=2\r\n\r\nmoved"
    with serve(lambda connection: connection.sendall(data), 2) as (origin, requests):
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{origin.port}")
        monkeypatch.setenv("no_proxy", "")
        http_client._get_tls_context.cache_clear()
        send_request(origin)
        response = send_request(origin, "/a/../b?c=%20")
    assert (response.status, response.body, response.is_complete) == (302, b"moved", True)
    assert response.get_header_values("Set-Cookie") == ["a=1", "b=2"]
    assert requests[1].startswith(b"GET /a/../b?c=%%20 HTTP/1.1\r\nHost: localhost:%d\r\n" % origin.port)
    assert b"cookie" not in requests[1].lower()


@pytest.mark.parametrize(
    "head",
    [
        b"HTTP/1.0 201\n\n",
        b"HTTP/1.1 201 OK\r\nX Name: value\r\n\r\n",
        b"HTTP/1.1 201 OK\r\nno colon\r\n\r\n",
        b"HTTP/1.1 201 OK\r\nContent-Length: many\r\n\r\n",
        b"HTTP/1.1 201 OK\r\nTransfer-Encoding: identity\r\n\r\n",
        b"HTTP/1.1  201  OK\r\n\r\n",
        b"\r\nHTTP/1.1 201 OK\r\n\r\n",
        b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP/1.1 201 OK\r\nX Name: value\r\n\r\n",
    ],
)
def test_a_response_that_browsers_accept_is_returned(head):
    response = fetch_bytes(head + b"<html>")
    assert (response.status, response.body) == (201, b"<html>")


@pytest.mark.parametrize(
    "data", [b"HTTP/1.1 200 OK\r\n", b"HTTP/1.1 200 OK\r\nX: " + b"x" * 200_000 + b"\r\n\r\n"], ids=len
)
def test_a_truncated_or_oversized_head_still_has_its_status(data):
    assert fetch_bytes(data).status == 200


def test_another_protocol_is_distinguished_from_a_disconnect():
    with pytest.raises(NotHttpError):
        fetch_bytes(b"-ERR unknown command\r\nHTTP/1.1 200 OK\r\n")
    with pytest.raises(RequestError) as raised:
        fetch_bytes(b"")
    assert type(raised.value) is RequestError


def test_an_endless_body_ends_at_max_body_bytes():
    def send_endless_body(connection):
        connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        while True:
            connection.sendall(b"x" * 4096)

    with serve(send_endless_body) as (origin, _):
        response = send_request(origin, max_body_bytes=10)
    assert (response.body, response.is_complete) == (b"x" * 10, False)


def test_a_stalled_body_ends_after_max_body_pause():
    def stall_body(connection):
        connection.sendall(b"HTTP/1.1 200 OK\r\n\r\nstart")
        connection.recv(1)

    with serve(stall_body) as (origin, _):
        response = send_request(origin, timeout=3600, max_body_pause=0.01)
    assert (response.body, response.is_complete) == (b"start", False)


def test_the_timeout_covers_a_head_that_arrives_byte_by_byte():
    def drip_head(connection):
        connection.sendall(b"HTTP/1.1 200 OK\r\nX: ")
        connection.settimeout(0.01)
        while True:
            with suppress(TimeoutError):
                connection.recv(1)
            connection.sendall(b"x")

    with serve(drip_head) as (origin, _), pytest.raises(RequestError, match="timed out"):
        send_request(origin, timeout=0.1)


def test_cancellation_ends_a_request_and_closes_its_connection():
    token, disconnected, client_ports, reported_ports = CancellationToken(), threading.Event(), [], []

    def cancel_request(connection):
        client_ports.append(connection.getpeername()[1])
        token.cancel()
        if not connection.recv(1):
            disconnected.set()

    with serve(cancel_request) as (origin, _), pytest.raises(CommandCancelled):
        send_request(origin, timeout=3600, cancellation=token, on_connect=reported_ports.append)
    assert disconnected.is_set()
    assert reported_ports == client_ports


def test_a_target_with_a_line_break_is_not_sent():
    with serve(lambda connection: None) as (origin, requests), pytest.raises(RequestError):
        send_request(origin, "/ HTTP/1.1\r\nX: y")
    assert requests == [b""]
