"""Makes a repo's script runnable despite a BOM, CRLF line ends or a missing mode or `#!` line."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from devkit.core import storage
from devkit.core.errors import UsageError
from devkit.project import Checkout
from devkit.provision.toolchain import write_launcher

_BOM = b"\xef\xbb\xbf"


def find_script_defect(script: Path) -> str:
    """The reason why a host could not run `script`, or an empty string."""
    with script.open("rb") as file:
        first_line = file.readline(1000)
    if first_line.startswith(_BOM) or first_line.endswith(b"\r\n"):
        return "it has a BOM or Windows line ends"
    if not first_line.startswith(b"#!") and b"\0" not in first_line:
        return "its first line is not `#!...`"
    return "" if os.access(script, os.X_OK) else "it is not executable"


@contextmanager
def prepare_executable(script: Path) -> Iterator[Path]:
    """Yield `script` or a corrected copy. The copy is beside it, since scripts find the project from their own path."""
    data = script.read_bytes().removeprefix(_BOM).replace(b"\r\n", b"\n")
    if (interpreter := re.match(rb"#![ \t]*(\S+)", data)) and not os.path.exists(interpreter[1]):
        problem = f"{script} is to be run by {interpreter[1].decode(errors='replace')}, which is not installed"
        raise UsageError("bad-script", problem, "correct its first line")
    if not find_script_defect(script):
        yield script
        return
    copy = script.with_name(f".{script.name}-{os.getpid()}")
    storage.write_atomically(copy, data if data.startswith(b"#!") else b"#!/usr/bin/env bash\n" + data, 0o700)
    try:
        yield copy
    finally:
        copy.unlink(missing_ok=True)


def build_script_environment(checkout: Checkout, **variables: str) -> dict[str, str]:
    """The caller's environment plus `variables`, in which `devkit` is on PATH."""
    bin_directory = checkout.state_directory / "bin"
    write_launcher(bin_directory / "devkit", sys.executable, "-P", "-m", "devkit")
    env = checkout.context.env
    return {**env, "PATH": f"{env.get('PATH', os.defpath)}{os.pathsep}{bin_directory}", **variables}
