import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from devkit.core import storage
from devkit.core.cancellation import CancellationToken, CommandCancelled
from devkit.core.context import Caller


def test_a_callback_runs_only_while_its_block_is_active():
    token, calls = CancellationToken(), []
    with token.interrupt_with(lambda: calls.append("finished block")):
        pass
    with pytest.raises(CommandCancelled), token.interrupt_with(lambda: calls.append("active block")):
        token.cancel()
    with pytest.raises(CommandCancelled), token.interrupt_with(lambda: calls.append("late block")):
        calls.append("body of the late block")
    assert calls == ["active block", "late block"]


def test_a_cancelled_caller_stops_waiting_for_a_lock(tmp_path):
    caller, is_waiting = Caller(tmp_path, {}), threading.Event()

    def acquire_lock():
        with caller.activate(), storage.lock_file(tmp_path / "lock", 60, is_waiting.set):
            pass

    with ThreadPoolExecutor() as pool, storage.lock_file(tmp_path / "lock", 1):
        future = pool.submit(acquire_lock)
        assert is_waiting.wait(30)
        caller.cancellation.cancel()
        assert isinstance(future.exception(30), CommandCancelled)
