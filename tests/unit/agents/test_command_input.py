import os
import shlex
import sys

import pytest

from devkit.agents import extra
from devkit.agents.terminal import read_piped_stdin
from devkit.core.errors import DevkitError


def test_a_pipe_that_sends_data_and_then_stays_open_has_a_deadline(monkeypatch):
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "wb", 0) as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        pipe.write(b"a beginning")
        with pytest.raises(DevkitError, match="did not end"):
            read_piped_stdin(1000, 0.05)


def test_a_missing_extra_is_installed_into_this_interpreter_without_naming_devkit(monkeypatch):
    monkeypatch.setattr(extra.importlib.util, "find_spec", lambda name: None)
    with pytest.raises(DevkitError) as raised:
        extra.require_agents_extra()
    words = shlex.split(raised.value.fix)
    assert words[:5] == ["uv", "pip", "install", "--python", sys.executable]
    assert any(word.startswith("dbos>=") for word in words[5:])
    assert not any("devkit" in word or "playwright" in word for word in words[5:])
