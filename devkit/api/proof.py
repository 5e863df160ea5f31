"""Proof that a flow works, for a reviewer."""

import os
import re

from devkit.api.shot import ensure_site
from devkit.automation import file_access
from devkit.browser.options import parse_artifact_name
from devkit.core import text_file
from devkit.core.context import OptionalPath
from devkit.core.errors import UsageError, find_closest_match
from devkit.project import Project
from devkit.proof import script_parser as scripts
from devkit.proof.proof_result import ProofResult, ProofStep
from devkit.services.environment import build_environment
lazy from devkit.proof.proof_builder import build_proof

__all__ = ["ProofResult", "ProofStep", "prove"]


def prove(
    file: str | os.PathLike[str] | None = None,
    *,
    steps: str | None = None,
    name: str | None = None,
    user: str | None = None,
    allow_run: bool = True,
    confined: bool = False,
    video: bool = True,
    cwd: OptionalPath = None,
) -> ProofResult:
    """Run the steps of `file`, or the text `steps`, and write a report. A failed step gives `ok=False` and a report.

    `allow_run=False` refuses `run` lines and `${VARIABLES}`. `confined` does too, and also keeps the proof to this
    checkout's servers and files.
    """
    project = Project.load(cwd)
    script = _load_script(project, file, steps, confined)
    stem = re.sub(r"[^\w-]+", "-", os.path.splitext(os.path.basename(script.source))[0]).strip("-")[:60]
    name = parse_artifact_name(name) if name is not None else "-".join(dict.fromkeys(["proof", stem or "proof"]))
    allow_run = allow_run and not confined
    scripts.ScriptValidator(script, project, allow_run).validate()
    site = ensure_site(project)
    project = Project.load(cwd)  # ensure may have made secrets
    env = build_environment(project, None)
    scripts.ScriptValidator(script, project, allow_run).validate(env)
    return build_proof(script, project, site, env, name=name, user=user, confined=confined, with_video=video)


def _load_script(
    project: Project, file: str | os.PathLike[str] | None, steps: str | None, confined: bool
) -> scripts.Script:
    if file is None and steps is not None:
        return scripts.parse_script(steps, "-", project.context.cwd)
    if file is None or steps is not None:
        raise UsageError("bad-usage", "give either a proof file or its steps", "devkit prove --help")
    path = file_access.resolve_path(project, os.fspath(file), confined)
    is_in_checkout = path.is_relative_to(project.root)
    if not path.is_file():
        closest = find_closest_match(path.name, [sibling.name for sibling in path.parent.glob("*.proof")])
        message = f"{file} is not a file" + (f"; the nearest is {closest}" if closest else "")
        raise UsageError("no-file", message, "give the path of a proof file, or the steps themselves")
    return scripts.parse_script(
        text_file.read_text(path), str(path.relative_to(project.root)) if is_in_checkout else path.name, path.parent
    )
