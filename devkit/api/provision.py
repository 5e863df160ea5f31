"""Make a machine ready for a repo."""

import shutil
import sys
import time
from pathlib import Path
from typing import Literal

from devkit.core import paths, storage
from devkit.core.context import OptionalPath
from devkit.core.errors import DevkitError, UsageError
from devkit.project import Checkout, Project, config_sources
from devkit.provision.results import ProvisionResult, ResumeResult, SetupResult
lazy from devkit.provision import system, toolchain
lazy from devkit.provision.data import prepare_services
lazy from devkit.provision.guidance import write_guidance
lazy from devkit.provision.resume import is_called_by_script, restore_services, run_resume_script
lazy from devkit.provision.setup import SETUP_LOG, require_setup_script, run_if_stale
lazy from devkit.scaffold.setup_files import RESUME_SCRIPT

__all__ = [
    "ProvisionResult",
    "ResumeResult",
    "SetupResult",
    "provision_data",
    "provision_guidance",
    "provision_tools",
    "resume",
    "setup",
]


def setup(
    *,
    force: bool = False,
    disposable: bool = False,
    guidance: bool = False,
    timeout: float = 1200,
    cwd: OptionalPath = None,
) -> SetupResult:
    """Run `.agents/setup`, unless it succeeded in the last 24 hours with the same script and lock files.

    `disposable` is remembered for this machine. `guidance` writes the user-level AGENTS.md on any machine.
    """
    if not 0 < timeout <= 86_400:
        raise UsageError("bad-usage", "the timeout must be over 0 s and at most a day", "devkit setup --timeout 1200")
    checkout, started_at = Checkout.discover(cwd), time.monotonic()
    require_setup_script(checkout)
    if disposable:
        storage.write_atomically(Path(paths.get_disposable_marker_path(checkout.context.env)), b"")
    has_run, reason = run_if_stale(checkout, force, timeout)
    notes = []
    if guidance or (
        paths.is_disposable_machine(checkout.context.env)
        and config_sources.find_root(checkout.root, checkout.repository)
    ):
        guidance_result = provision_guidance(force=True, cwd=cwd)
        notes = guidance_result.done + guidance_result.notes
    log = checkout.format_path(checkout.root / SETUP_LOG)
    return SetupResult("ran" if has_run else "skipped", reason, round(time.monotonic() - started_at, 1), log, notes)


def provision_tools(*tools: str, cwd: OptionalPath = None) -> ProvisionResult:
    """Install whichever are missing of git, tmux, a browser, the config's database servers, and `tools`."""
    requested, project = toolchain.parse_tool_specs(tools), Project.load(cwd)
    required = system.list_required_tools(project.config)
    if missing := [name for name in required if not system.locate_tool(name, project.context)]:
        project.context.report_progress(f"==> Installing {', '.join(missing)}")
        system.install_tools(missing, project.context)
    project.add_git_excludes()
    project_toolchain = toolchain.Toolchain(project, project.config)
    project_toolchain.install_missing(requested)
    devkit_commands = {name: Path(sys.executable).with_name(name) for name in ("devkit", "ensure-dev-server")}
    notes = project_toolchain.link_into_user_path(
        devkit_commands if not shutil.which("devkit", path=project.context.env.get("PATH")) else {}
    )
    return ProvisionResult([f"ready: {', '.join([*required, *requested])}"], notes)


def provision_data(*, cwd: OptionalPath = None) -> ProvisionResult:
    """Run each service's `prepare` and `seed` if due, and stop whatever had to be started for that."""
    prepared, notes = prepare_services(Project.load(cwd))
    return ProvisionResult([f"prepared: {', '.join(prepared)}"] if prepared else [], notes)


def provision_guidance(*, force: bool = False, cwd: OptionalPath = None) -> ProvisionResult:
    """Describe the project in the hosts' user-level AGENTS.md: on a disposable machine, or with `force`."""
    project = Project.load(cwd)
    if not (force or paths.is_disposable_machine(project.context.env)):
        return ProvisionResult(["this machine is not disposable, so your user-level AGENTS.md was left alone"], [])
    changes = write_guidance(project)
    done = [f"guidance for agents is in {each.path}" for each in changes if not each.reason]
    return ProvisionResult(done, [f"{each.path} was left alone: {each.reason}" for each in changes if each.reason])


def resume(*, background: bool = False, cwd: OptionalPath = None) -> ResumeResult:
    """Run `.agents/resume`, then restart the services that were running and were not stopped on purpose.

    `background` is for that script: it skips the script, and waits only a few seconds for the services.
    """
    checkout = Checkout.discover(cwd)
    if is_called_by_script(checkout):
        return ResumeResult("skipped")  # the `devkit resume` that runs the script does the rest
    script: Literal["ran", "running", "absent", "skipped"] = "skipped" if background else "absent"
    failure = None
    if not background and (checkout.root / RESUME_SCRIPT).is_file():
        try:
            script = "ran" if run_resume_script(checkout) else "running"
        except DevkitError as error:
            failure = error  # the services are restored even if the script failed
    result = restore_services(Project.load(cwd), ResumeResult(script), background)
    if failure:
        raise type(failure)(failure.code, f"{failure.message}\n{result.summary}", failure.fix)
    return result
