"""Runs a validated script, and writes its output directory."""

import shutil
import time
from collections.abc import Mapping
from pathlib import Path

from devkit.browser.options import Site
from devkit.core.log import reader, writer
from devkit.project import Project
from devkit.project.git import run_git
from devkit.proof import rendering, report, video
from devkit.proof.proof_result import ProofResult
from devkit.proof.runner import ProofRunner
from devkit.proof.script_parser import Script

_MAX_CHANGED_FILES = 50


def build_proof(
    script: Script,
    project: Project,
    site: Site,
    env: Mapping[str, str],
    *,
    name: str,
    user: str | None,
    confined: bool,
    with_video: bool,
) -> ProofResult:
    directory = project.reserve_artifact(name, "")
    try:
        (directory / "steps").mkdir()
        proof = _run_and_report(ProofRunner(script, project, site, env, directory, user, confined), with_video)
    finally:
        if not (directory / "index.html").exists():  # it is written last, so the directory is incomplete
            shutil.rmtree(directory, ignore_errors=True)
    return _make_paths_caller_relative(proof, directory, project)


def _run_and_report(runner: ProofRunner, with_video: bool) -> ProofResult:
    script, project, directory = runner.script, runner.project, runner.directory
    proof = _create_result(script, project)
    cursor, started_at = reader.get_end_cursor(project.log_path), time.monotonic()
    is_finished = False
    try:
        runner.run_steps()
        is_finished = True
    finally:  # an interrupted proof still gets a report
        proof.seconds = round(time.monotonic() - started_at, 2)
        proof.steps = runner.steps
        proof.ok = all(step.status == "passed" for step in proof.steps)
        # Only now are all typed passwords known, so nothing with text in it is written before.
        masker = runner.masker
        proof = masker.mask_struct(proof)
        for step in proof.steps:
            if step.image and not (directory / step.image).exists():
                rendering.render_terminal_image(step, directory / step.image)
        if with_video and is_finished:
            video.render_video(proof, directory, project)
        report.write_report(proof, directory, masker(reader.read_text(project.log_path, cursor)[0]))
    return proof


def _create_result(script: Script, project: Project) -> ProofResult:
    """Read the git state before the first step, because a `run` line may change the tree."""
    status = run_git(project.root, "--no-optional-locks", "status", "--porcelain", "--untracked-files=normal")
    changed = (status or "").splitlines()
    if len(changed) > _MAX_CHANGED_FILES:
        changed[_MAX_CHANGED_FILES:] = [f"… and {len(changed) - _MAX_CHANGED_FILES} more"]
    return ProofResult(
        title=script.title or (f"Proof: {Path(script.source).name}" if script.source != "-" else "Proof"),
        source=script.source,
        started=writer.format_timestamp(time.time()),
        commit=run_git(project.root, "rev-parse", "--verify", "--quiet", "HEAD"),
        branch=run_git(project.root, "branch", "--show-current") or None,
        dirty=bool(changed),
        changed=changed,
    )


def _make_paths_caller_relative(proof: ProofResult, directory: Path, project: Project) -> ProofResult:
    proof.folder = project.format_path(directory)
    proof.report, proof.markdown, proof.log = (
        f"{proof.folder}/{name}" for name in (proof.report, proof.markdown, proof.log)
    )
    proof.video = proof.video and f"{proof.folder}/{proof.video}"
    return proof
