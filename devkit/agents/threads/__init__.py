"""Thread storage and the client that any process uses. The package is also the public `threads` of `devkit.agents`."""

lazy from devkit.agents.threads.handle import Thread, get_current_threads


def get(id: str) -> Thread:
    """An existing thread, whichever process created it."""
    return get_current_threads().get(id)
