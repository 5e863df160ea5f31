"""Runs a proof's steps in order, in its own browser sessions, and stops at the first failure."""

import re
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from devkit.automation import snapshot_diff, step_masking, tokenizer
from devkit.automation.commands import get_command
from devkit.automation.commands.close import CLOSE
from devkit.automation.operations import RUN_STEP
from devkit.automation.options import IMAGE_NAME, SECRET
from devkit.automation.step import Step
from devkit.automation.step_masking import StepMasker
from devkit.automation.step_messages import DEFAULT_SESSION, PROOF_SESSION_MARKER, Failure, Recording, StepRequest
from devkit.browser.options import Site
from devkit.core import storage, subprocesses
from devkit.core.errors import DevkitError, ProjectError
from devkit.core.log.writer import strip_control_codes
from devkit.core.masking import typed_secrets
from devkit.core.masking.masker import MASK
from devkit.ipc import client
from devkit.project import Project
from devkit.proof.proof_result import ProofStep
from devkit.proof.script_parser import OUTPUT_VARIABLE, ExpectOutput, RunCommand, Script, ScriptLine

_MAX_OUTPUT_LENGTH = 20_000
_PASSWORD_ARGUMENT = re.compile(
    r"""(?:--[\w-]*(?:password|secret|token)[= ]|\b\w*(?:PASSWORD|SECRET|TOKEN)\w*=)"""
    r"""(?:'([^']*)'|"([^"$]*)"|([^\s$'"-]\S*))"""
)
_PASSWORD_PARAMETER = re.compile(r"""password(?:=|": ?")([^\s&'"$]+)""", re.I)  # in a query, a form or JSON


class ProofRunner:
    def __init__(
        self,
        script: Script,
        project: Project,
        site: Site,
        env: Mapping[str, str],
        directory: Path,
        user: str | None,
        confined: bool,
    ) -> None:
        self.script = script
        self.project = project
        self.site = site
        self.env = env
        self.directory = directory
        self.user = user
        self.confined = confined
        self.output = ""
        self.variables = {**env, OUTPUT_VARIABLE: "1"}
        self.session_prefix = f"{PROOF_SESSION_MARKER}{uuid.uuid4().hex[:12]}-"
        self.sessions: set[str] = set()
        self.passwords: set[str] = set()
        self.steps = [self._prepare_step(line) for line in script.lines]

    @property
    def masker(self) -> StepMasker:
        return StepMasker(self.project.mask, self.passwords)

    def _prepare_step(self, line: ScriptLine) -> ProofStep:
        """Create the skipped step for `line`. Its text is masked until its field is known not to be a password."""
        action, text = line.parse_action(self.variables.__getitem__, self.variables), line.text
        self.passwords.update(_PASSWORD_PARAMETER.findall(text))
        if isinstance(action, RunCommand):
            self.passwords.update("".join(groups) for groups in _PASSWORD_ARGUMENT.findall(action.command))
        elif isinstance(action, Step) and (command := get_command(action)).has_field_value(action):
            text = _mask_value(line)
            is_secret = SECRET in command.options and step_masking.is_secret_input(action)
            if is_secret and not re.search(rf"\$\{{?{OUTPUT_VARIABLE}\b", line.text):
                self.passwords.add(action.value)
        return ProofStep(line.number, text, line.comment)

    def run_steps(self) -> None:
        typed_secrets.register_values(self.project.state_directory, self.passwords)
        try:
            for number, (line, step) in enumerate(zip(self.script.lines, self.steps, strict=True), 1):
                self.project.context.cancellation.raise_if_cancelled()
                started_at = time.monotonic()
                step.status, step.error = "failed", Failure("interrupted", "the proof was interrupted", "run it again")
                try:
                    self._run_line(line, step, f"steps/{number:03}.png")
                except DevkitError as error:
                    step.error = Failure.from_error(error)
                step.seconds = round(time.monotonic() - started_at, 3)
                if step.faults():
                    break
                step.status = "passed"
                if number % 25 == 0:
                    self.project.context.report_progress(f"step {number} of {len(self.steps)}")
        finally:
            for session in self.sessions:
                with suppress(DevkitError):
                    client.call_operation(self.project, RUN_STEP, StepRequest(Step(CLOSE.name), session), cleanup=True)

    def _run_line(self, line: ScriptLine, step: ProofStep, image: str) -> None:
        action = line.parse_action(self.variables.__getitem__, self.variables)
        step.image = image
        if isinstance(action, RunCommand):
            self._run_shell_command(action, step)
        elif isinstance(action, ExpectOutput):
            step.action, step.output = f"ok: output {tokenizer.quote_word(action.text)}", self._format_output()
            if " ".join(action.text.split()) not in " ".join(self.output.split()):
                step.action = ""
                raise ProjectError(
                    "expectation-failed", f"the last command did not print {action.text!r}", "see its output"
                )
        elif action.seconds and self.session_prefix + (action.session or DEFAULT_SESSION) not in self.sessions:
            self.project.context.cancellation.sleep(action.seconds)
            step.action = f"waited {action.seconds:g} s"
        else:
            self._run_browser_step(action, line, step, image)
            return
        step.error = None

    def _format_output(self) -> str:
        return snapshot_diff.truncate_middle(
            self.masker(self.output), _MAX_OUTPUT_LENGTH, "run it yourself to see them"
        )

    def _run_shell_command(self, run: RunCommand, step: ProofStep) -> None:
        env = {**self.env, OUTPUT_VARIABLE: self.variables[OUTPUT_VARIABLE] if self.output else ""}
        completed = subprocesses.run_command(run.command, self.project.root, env, run.timeout)
        stdout = strip_control_codes(completed.stdout).strip()
        self.output = f"{stdout}\n{strip_control_codes(completed.stderr)}".strip()
        self.variables[OUTPUT_VARIABLE] = stdout.rpartition("\n")[2].strip()[: tokenizer.MAX_STEP_LENGTH]
        step.output = self._format_output()
        if completed.exit_code == run.exit:
            step.action = f"exited with {completed.exit_code}"
            return
        outcome = (
            f"was stopped after {run.timeout:g} s"
            if completed.exit_code is None
            else f"exited with {completed.exit_code}"
        )
        last_lines = "".join(f"\n  {line[:300]}" for line in step.output.splitlines()[-10:])
        raise ProjectError(
            "run-failed",
            f"the command {outcome}{last_lines}",
            "fix it, or write run --exit STATUS or --timeout SECONDS",
        )

    def _run_browser_step(self, action: Step, line: ScriptLine, step: ProofStep, image: str) -> None:
        session = self.session_prefix + (action.session or DEFAULT_SESSION)
        user = None if session in self.sessions else self.user
        self.sessions.add(session)
        command = get_command(action)
        if command.takes_files:
            action.values = [str(self.script.resolve_file(name, self.project)) for name in action.values]
        recording = Recording(str(self.directory / image), sorted(self.passwords))
        request = StepRequest(action, session, action.user or user, self.site, self.confined, recording)
        reply = client.call_operation(self.project, RUN_STEP, request)
        result = reply.result
        if command.select_sessions_to_close:
            self.sessions.discard(session)
        if reply.typed_secret:
            self.passwords.add(action.value)
        elif reply.plain_field:
            step.step = line.text
        step.error, step.spot, step.action, step.url = reply.failure, reply.target_box, result.action, result.url
        step.output = result.output
        if not command.opens_page:
            step.changes = snapshot_diff.strip_refs(result.changes)
        elif not reply.failure:
            step.action = f'opened "{result.title}"' if result.title else "opened the page"
        step.problems, step.warnings = result.problems, result.warnings
        step.notes = [*(f"dialog: {dialog}" for dialog in result.dialogs), *result.notes]
        step.notes += [f"download: {path}" for path in result.downloads]
        if command.saves_image and (name := action.get_option(IMAGE_NAME)) and (self.directory / image).exists():
            named_image = self.directory / f"{name}.png"
            storage.write_atomically(named_image, (self.directory / image).read_bytes(), 0o666)
            step.files.append(named_image.name)


def _mask_value(line: ScriptLine) -> str:
    unexpanded = line.parse_action()
    assert isinstance(unexpanded, Step)
    if re.fullmatch(r"\$\{\w+\}", unexpanded.value):
        return line.text
    parts = [unexpanded.verb, unexpanded.condition, str(unexpanded.target or ""), MASK]
    return " ".join(filter(None, parts)) + (f" --in {unexpanded.within}" if unexpanded.within else "")
