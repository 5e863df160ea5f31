import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from devkit.core import subprocesses
from devkit.core.cancellation import CommandCancelled
from devkit.core.context import Caller
from tests.support.sandbox import is_alive, wait_until

RUN_FUNCTIONS = pytest.mark.parametrize("run", [subprocesses.run_command, subprocesses.run_program])


@RUN_FUNCTIONS
def test_the_exit_code_and_both_streams_are_returned(run):
    assert run(["sh", "-c", r"printf 'a\377'; printf b >&2; exit 3"], "/", os.environ, 30) == (3, "a\ufffd", "b")


@RUN_FUNCTIONS
def test_a_timeout_has_no_exit_code(run):
    assert run(["sleep", "600"], "/", os.environ, 0.01).exit_code is None


@RUN_FUNCTIONS
def test_cancellation_kills_the_subprocess(run, tmp_path):
    caller, pid_path = Caller(tmp_path, os.environ), tmp_path / "pid"

    def run_as_caller():
        with caller.activate():
            run(["sh", "-c", "echo $$ > pid; exec sleep 600"], tmp_path, os.environ, 600)

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(run_as_caller)
        pid = int(wait_until(lambda: pid_path.exists() and pid_path.read_text()))
        caller.cancellation.cancel()
        assert isinstance(future.exception(), CommandCancelled)
    assert not is_alive(pid)


def test_only_run_command_limits_its_output():
    argv = ["head", "-c", str(subprocesses.MAX_OUTPUT_BYTES + 1), "/dev/zero"]
    assert len(subprocesses.run_command(argv, "/", os.environ, 30).stdout) == subprocesses.MAX_OUTPUT_BYTES
    assert len(subprocesses.run_program(argv, "/", os.environ, 30).stdout) == subprocesses.MAX_OUTPUT_BYTES + 1
