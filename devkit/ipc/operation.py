"""The type of an operation that runs in the daemon.

Each operation is one constant beside its request and reply types, such as `devkit.browser.operations.TAKE_SHOTS`.
`devkit.daemon.operations` binds it to its handler, and `devkit.ipc.client.call_operation` calls it.
"""

import msgspec


class Operation[Request: msgspec.Struct, Reply: msgspec.Struct]:
    """`name` identifies it on the socket. It is invariant in both types, so mypy rejects any other request or reply."""

    def __init__(self, name: str, request_type: type[Request], reply_type: type[Reply]) -> None:
        self.name, self.request_type, self.reply_type = name, request_type, reply_type
