"""Runs `.agents/setup`, and records a run only once it has succeeded."""

import os
import select
import subprocess
import time
from collections import deque
from contextlib import ExitStack
from hashlib import file_digest
from pathlib import Path
from typing import Any

import psutil

from devkit.core import processes, storage
from devkit.core.errors import DevkitError, MachineError, ProjectError, UsageError
from devkit.core.log import writer
from devkit.core.masking.masker import Masker
from devkit.project import Checkout, Project, config_sources, package_managers
from devkit.provision import script
from devkit.scaffold import installs, source_tree
from devkit.scaffold.setup_files import MISE_FILES, SETUP_SCRIPT
from devkit.services.database_guard import InstallScriptGuard
from devkit.services.environment import TOOLCHAIN_DIRECTORY

SETUP_LOG = ".amp/in/setup.log"
SETUP_TTL_SECONDS = 24 * 3600
_REENTRY_VARIABLE = "DEVKIT_SETTING_UP"
_HEARTBEAT_INTERVAL_SECONDS = 15
_INPUT_FILES = {
    *package_managers.NODE_LOCK_FILES,
    *installs.PYTHON_MANIFESTS,
    *(
        "package.json",
        "npm-shrinkwrap.json",
        "mise.lock",
        ".nvmrc",
        ".node-version",
        ".python-version",
        "go.mod",
        "go.sum",
    ),
}
_OUTPUT_DIRECTORIES = ("node_modules", ".venv", "venv", TOOLCHAIN_DIRECTORY)


class SetupRecord(storage.VersionedStruct):
    at: float
    inputs: dict[str, str]
    outputs: list[str]


def require_setup_script(checkout: Checkout) -> None:
    if not (checkout.root / SETUP_SCRIPT).is_file():
        raise UsageError("no-setup", f"{checkout.root} has no {SETUP_SCRIPT}", "devkit init")
    if checkout.context.env.get(_REENTRY_VARIABLE) == checkout.id:
        raise UsageError(
            "setup-in-setup",
            f"{SETUP_SCRIPT} calls `devkit setup`, which runs it",
            f"remove that line from {SETUP_SCRIPT}",
        )


def run_if_stale(checkout: Checkout, force: bool, timeout: float) -> tuple[bool, str]:
    """Whether the script was run, and why or why not."""
    root, report_progress = checkout.root, checkout.context.report_progress
    record_path = checkout.state_directory / "setup.json"
    with storage.lock_file(
        checkout.state_directory / "setup.lock",
        timeout + 60,
        lambda: report_progress("waiting for another `devkit setup`"),
    ):
        last_run = storage.load_struct(record_path, SetupRecord)
        initial_inputs = _hash_inputs(root, source_tree.list_source_directories(root))
        reason = "forced" if force else _get_rerun_reason(root, last_run, initial_inputs)
        if last_run and not reason:
            return False, f"it succeeded {_format_age(last_run.at)}, and the script and the lock files are unchanged"
        record_path.unlink(missing_ok=True)
        report_progress(f"running {SETUP_SCRIPT} ({reason}); log: {checkout.format_path(root / SETUP_LOG)}")
        _run_script(checkout, timeout)
        directories = source_tree.list_source_directories(root)
        outputs = [
            directory / name for directory in directories for name in _OUTPUT_DIRECTORIES if (directory / name).is_dir()
        ]
        # A file that changed during the run may have been read before it did, so its old digest is the one to keep.
        inputs = _hash_inputs(root, directories) | initial_inputs
        storage.save_struct(
            record_path,
            SetupRecord(at=time.time(), inputs=inputs, outputs=[str(path.relative_to(root)) for path in outputs]),
        )
    return True, reason


def _hash_inputs(root: Path, directories: dict[Path, set[str]]) -> dict[str, str]:
    paths = [root / name for name in (SETUP_SCRIPT, config_sources.CONFIG_FILE, *MISE_FILES)]
    for directory, files in directories.items():
        requirement_files = (
            name for name in files if name.endswith(".txt") and "requirements" in f"{directory.name}{name}"
        )
        paths += [
            directory / name
            for name in {
                *requirement_files,
                *(name for name in files if name in _INPUT_FILES or name.endswith(".lock")),
            }
        ]
    digests = {}
    for path in filter(Path.is_file, paths):
        with path.open("rb") as file:
            name = os.fsencode(path.relative_to(root)).decode(errors="replace")
            digests[name] = file_digest(file, "sha256").hexdigest()
    return digests


def _get_rerun_reason(root: Path, last_run: SetupRecord | None, inputs: dict[str, str]) -> str:
    if not last_run:
        return "it has not succeeded here yet"
    if changed := sorted({name for name, _ in last_run.inputs.items() ^ inputs.items()}):
        return f"{', '.join(changed[:3])}{' and more' if len(changed) > 3 else ''} changed"
    if missing_outputs := [name for name in last_run.outputs if not (root / name).exists()]:
        return f"{missing_outputs[0]} is gone"
    return "" if 0 <= time.time() - last_run.at < SETUP_TTL_SECONDS else "it last ran over 24 hours ago"


def _format_age(timestamp: float) -> str:
    minutes = int(time.time() - timestamp) // 60
    return f"{minutes // 60} h ago" if minutes >= 60 else f"{minutes} min ago" if minutes else "just now"


def _run_script(checkout: Checkout, timeout: float) -> None:
    log_path, runs_directory = checkout.root / SETUP_LOG, str(checkout.state_directory / "setup-runs")
    checkout.add_git_excludes()
    log_path.unlink(missing_ok=True)
    env = script.build_script_environment(
        checkout,
        **{_REENTRY_VARIABLE: checkout.id, processes.RUN_MARKER_VARIABLE: f"{runs_directory}/{os.getpid()}"},
        PYTHONUNBUFFERED="1",
    )
    guard = InstallScriptGuard(checkout, checkout.root / SETUP_SCRIPT)
    guard.apply_to(env)
    identities: list[processes.ProcessIdentity] = []

    def find_processes() -> tuple[set[psutil.Process], set[psutil.Process]]:
        return processes.find_run_processes(runs_directory, identities)

    processes.terminate_processes(find_processes, 3)  # left by a `devkit setup` that was itself killed
    output = _OutputLogger(checkout, log_path)
    streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with script.prepare_executable(checkout.root / SETUP_SCRIPT) as file, ExitStack() as stack:
        try:  # an interrupt can come as soon as the script runs, before Popen has returned
            child = psutil.Popen([file], cwd=checkout.root, env=env, start_new_session=True, **streams)
            stack.enter_context(child)
            identities += processes.get_identities([child])
            exit_code = output.follow_process(child, timeout)
        finally:
            processes.terminate_processes(find_processes, 3)
    guard.raise_refusal()
    next_step = f"correct that, then run `devkit setup` again; the whole log is {checkout.format_path(log_path)}"
    if exit_code is None:
        raise ProjectError(
            "setup-timeout", f"{SETUP_SCRIPT} was stopped after {timeout:g} s{output.format_last_lines()}", next_step
        )
    if exit_code:
        outcome = f"was ended by signal {-exit_code}" if exit_code < 0 else f"exited with status {exit_code}"
        error_type = MachineError if exit_code == 3 and output.has_devkit_error() else ProjectError
        raise error_type("setup-failed", f"{SETUP_SCRIPT} {outcome}{output.format_last_lines()}", next_step)


def _load_masker(checkout: Checkout) -> Masker:
    """Loaded for each chunk of output, since the script may write new secrets."""
    try:
        return Project.load(checkout.root).mask
    except DevkitError:
        return Checkout.discover(checkout.root).mask


class _OutputLogger:
    """Logs every line. Those that begin with `==>` name a step, and are shown as progress."""

    def __init__(self, checkout: Checkout, log_path: Path) -> None:
        self._checkout, self._log = checkout, log_path
        self._last_lines: deque[str] = deque(maxlen=20)
        self._started_at = self._reported_at = time.monotonic()

    def follow_process(self, child: psutil.Popen, timeout: float) -> int | None:
        """Log until `child` exits, not until EOF: a background process may hold the pipe. None on `timeout`."""
        pipe, pending, exited_at = child.stdout.fileno(), b"", 0.0
        while (now := time.monotonic()) - self._started_at < timeout or exited_at:
            exited_at = exited_at or (now if child.poll() is not None else 0.0)
            data = os.read(pipe, 1 << 20) if select.select([pipe], [], [], 0 if exited_at else 0.05)[0] else None
            if exited_at and (not data or now - exited_at > 1):
                break
            if data == b"":
                time.sleep(0.01)  # it closed its output and runs on
            lines, _, pending = (pending + (data or b"")).replace(b"\r", b"\n").rpartition(b"\n")
            self._log_lines(lines)
            pending = pending[: 4 * writer.MAX_LINE_LENGTH]
            if now - self._reported_at > _HEARTBEAT_INTERVAL_SECONDS:
                self._report_progress(
                    f"    still running: {self._last_lines[-1][:100] if self._last_lines else 'no output yet'}"
                )
        self._log_lines(pending)
        return int(child.returncode) if exited_at else None

    def format_last_lines(self) -> str:
        return (
            ". Its last lines:" + "".join(f"\n  {line[:300]}" for line in self._last_lines)
            if self._last_lines
            else ", with no output"
        )

    def has_devkit_error(self) -> bool:
        """Whether a devkit command failed in the script. Exit status 3 alone could be another program's."""
        return any(line.startswith("error[") for line in self._last_lines)

    def _log_lines(self, data: bytes) -> None:
        if not data:
            return
        text = _load_masker(self._checkout)(writer.strip_control_codes(data.decode(errors="replace")))
        writer.append_lines(self._log, "setup", text, str)
        for line in filter(str.strip, text.split("\n")):
            self._last_lines.append(line)
            if line.startswith(("==> ", "note: ")):
                self._report_progress(line[:300])

    def _report_progress(self, line: str) -> None:
        self._reported_at = time.monotonic()
        self._checkout.context.report_progress(f"[{self._reported_at - self._started_at:3.0f} s] {line}")
