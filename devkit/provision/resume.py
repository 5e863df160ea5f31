"""Runs `.agents/resume` and restarts the services when a machine wakes. Either may outlast the command."""

import subprocess
import sys
import threading
from collections.abc import Mapping

from msgspec.structs import replace

from devkit.core.errors import ProjectError
from devkit.core.log import writer
from devkit.project import Checkout, Project
from devkit.provision import script
from devkit.provision.results import ResumeResult
from devkit.scaffold.setup_files import RESUME_SCRIPT
from devkit.services.ensure import ensure_services
from devkit.services.status import list_active_services

SCRIPT_WAIT_SECONDS = 10
BACKGROUND_WAIT_SECONDS = 4  # with devkit's own start, still within a host's 10 s on a machine that has only just woken
_REENTRY_VARIABLE = "DEVKIT_RESUMING"


def is_called_by_script(checkout: Checkout) -> bool:
    return checkout.context.env.get(_REENTRY_VARIABLE) == checkout.id


def run_resume_script(checkout: Checkout) -> bool:
    """Returns whether the script has exited. Neither a slow script nor a process that it starts is stopped."""
    with script.prepare_executable(checkout.root / RESUME_SCRIPT) as file:
        env = script.build_script_environment(checkout, **{_REENTRY_VARIABLE: checkout.id})
        return _run_detached(checkout, [str(file)], env, SCRIPT_WAIT_SECONDS, RESUME_SCRIPT)


def restore_services(project: Project, result: ResumeResult, background: bool) -> ResumeResult:
    if not (names := list_active_services(project)):
        return replace(result, summary="no service was running; `devkit ensure` starts them")
    if not background:
        ensured = ensure_services(project, names)
        return replace(result, services=ensured.services, url=ensured.url, summary=ensured.text())
    argv = [sys.executable, "-P", "-m", "devkit", "ensure", *names]
    if _run_detached(project, argv, project.context.env, BACKGROUND_WAIT_SECONDS, "`devkit ensure`"):
        return replace(result, summary=f"running: {', '.join(names)}")
    return replace(result, starting=names, summary=f"still starting {', '.join(names)}; see `devkit status`")


def _run_detached(checkout: Checkout, argv: list[str], env: Mapping[str, str], timeout: float, name: str) -> bool:
    # Output written after `timeout` is not masked, so the file is in the state directory and not in the checkout.
    output_path = checkout.state_directory / "resume.out"
    output_path.unlink(missing_ok=True)
    with output_path.open("ab") as file:
        child = subprocess.Popen(
            argv, cwd=checkout.root, env=env, stdin=subprocess.DEVNULL, stdout=file, stderr=file, start_new_session=True
        )
    reaper = threading.Thread(target=child.wait, daemon=True)
    reaper.start()
    reaper.join(timeout)
    with output_path.open("rb") as file:
        file.seek(max(0, output_path.stat().st_size - 100_000))
        text = checkout.mask(writer.strip_control_codes(file.read(100_000).decode(errors="replace")))
    checkout.add_git_excludes()
    checkout.append_log("resume", text)
    if child.returncode:
        last_lines = "".join(f"\n  {line[:300]}" for line in text.splitlines()[-20:])
        message = f"{name} exited with status {child.returncode}{':' if last_lines else ''}{last_lines}"
        raise ProjectError("resume-failed", message, "correct that, then run `devkit resume` again")
    return child.returncode == 0
