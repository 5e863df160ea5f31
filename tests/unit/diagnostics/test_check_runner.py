import threading

import pytest

from devkit.core.cancellation import CommandCancelled
from devkit.core.errors import MachineError
from devkit.diagnostics import runner
from devkit.diagnostics.report import Check, Diagnosis, DoctorResult, PreflightResult
from devkit.diagnostics.runner import CheckTask, run_checks

SUCCESS = Diagnosis.from_success("tool", "1.0")


def create_failing_task(error):
    def raise_error():
        raise error

    return CheckTask("failing", raise_error, 60)


def test_an_error_or_a_timeout_fails_only_its_own_task(monkeypatch):
    monkeypatch.setattr(runner, "_GRACE_SECONDS", 0)
    release = threading.Event()
    hanging = CheckTask("hanging", lambda: [] if release.wait() else None, 0)
    failing = create_failing_task(MachineError("no-tmux", "tmux is missing", "install it"))
    checks = run_checks([hanging, failing, CheckTask("tool", lambda: [SUCCESS], 60)])
    release.set()
    assert checks == [
        Diagnosis.from_failure("hanging", "gave no answer in 0 s", "devkit doctor"),
        Diagnosis.from_failure("failing", "tmux is missing", "install it", 3),
        SUCCESS,
    ]


def test_cancellation_ends_the_run():
    with pytest.raises(CommandCancelled):
        run_checks([create_failing_task(CommandCancelled())])


def test_each_report_has_its_own_json_keys():
    fields = {"name": "tool", "ok": True, "detail": "1.0", "fix": None}
    report = PreflightResult(user=None, checks=[Check("tool", True, "1.0")])
    assert report.json() == {"ok": True, "user": None, "checks": [fields]}
    assert DoctorResult([SUCCESS]).json() == {"ok": True, "checks": [fields | {"level": "ok", "blame": 0}]}
