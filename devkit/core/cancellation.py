"""Stops a command that runs in a thread, as Ctrl-C stops one that runs in its own process."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


class CommandCancelled(BaseException):
    """The client is gone. Like KeyboardInterrupt, it passes through `except Exception`."""


class CancellationToken:
    """Any thread may call `cancel`. The command calls `raise_if_cancelled` before each side effect."""

    def __init__(self) -> None:
        self._event = threading.Event()
        self._lock = threading.RLock()  # a signal handler may call `cancel` while the main thread holds it
        self._callbacks: list[Callable[[], object]] = []

    def cancel(self) -> None:
        with self._lock:
            self._event.set()
            while self._callbacks:
                with suppress(OSError):  # the socket or process that the callback interrupts has already ended
                    self._callbacks.pop()()

    def raise_if_cancelled(self) -> None:
        if self._event.is_set():
            raise CommandCancelled

    def sleep(self, seconds: float) -> None:
        """Like `time.sleep`, but raises CommandCancelled as soon as the token is cancelled."""
        self._event.wait(seconds)
        self.raise_if_cancelled()

    @contextmanager
    def defer_cancellation(self) -> Iterator[None]:
        """Make `cancel` wait for this short block, which starts a subprocess and enters `interrupt_with` for it."""
        with self._lock:
            self.raise_if_cancelled()
            yield

    @contextmanager
    def interrupt_with(self, callback: Callable[[], object]) -> Iterator[None]:
        """Wrap a blocking wait that `callback` ends. Once cancelled, CommandCancelled replaces the block's outcome.

        `callback` must not block. It runs at once if the token is already cancelled, and never after the block.
        """
        with self._lock:
            self._callbacks.append(callback)
        try:
            if self._event.is_set():
                self.cancel()
                raise CommandCancelled
            yield
        finally:
            with self._lock, suppress(ValueError):
                self._callbacks.remove(callback)
            self.raise_if_cancelled()


@contextmanager
def cancel_on_signal(token: CancellationToken) -> Iterator[None]:
    """For the main thread: cancel `token` before Ctrl-C, SIGTERM or SIGHUP ends the process.

    Subprocesses in their own process group do not get the signal, and would otherwise keep running.
    """

    def cancel_and_exit(number: int, _frame: object) -> None:
        token.cancel()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    numbers = [number for number in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, cancel_and_exit)
    try:
        yield
    except KeyboardInterrupt:
        token.cancel()
        raise
    finally:
        for number in numbers:
            if signal.getsignal(number) is cancel_and_exit:
                signal.signal(number, signal.SIG_DFL)
