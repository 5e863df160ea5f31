"""A stand-in for a database on another machine, which no packet or DNS query leaves this machine to reach."""

import select
import socket
import threading

# devkit resolves no names, so this counts as remote. The resolver reads it as 127.0.0.1 without a DNS query.
REMOTE_HOST = "127.1"


class DatabaseMock:
    """Records and closes each connection, so that a client fails at once."""

    def __enter__(self):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._connected, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._accept_connections)
        self._thread.start()
        return self

    def _accept_connections(self):
        while not self._closing.is_set():
            if self._has_pending_connection(0.02):
                self._connected.set()
                self._listener.accept()[0].close()

    def _has_pending_connection(self, timeout):
        return bool(select.select([self._listener], [], [], timeout)[0])

    def was_connected(self):
        return self._has_pending_connection(0) or self._connected.is_set()

    def __exit__(self, *_):
        self._closing.set()
        self._thread.join()
        self._listener.close()
