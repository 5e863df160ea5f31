"""Fills in a step's result from the settled page: snapshot changes, the effect of an input, and findings."""

from contextlib import suppress
from urllib.parse import urlsplit

from devkit.automation import locator, snapshot_diff, transient_content
from devkit.automation.command import AnyCommand
from devkit.automation.dom import DocumentUnavailable
from devkit.automation.effects import ControlReading, ControlStatus, Outcome, decide_outcome
from devkit.automation.options import NO_EFFECT
from devkit.automation.step import TARGET_TIMEOUT_SECONDS
from devkit.automation.step_context import StepContext
from devkit.core.errors import ProjectError
from devkit.verdicts.verdict import FindingKind

_MAX_FINDINGS = 20
_ERROR_WARNING_KINDS = (FindingKind.CONSOLE, FindingKind.REQUEST, FindingKind.SERVER)  # `expect no-errors` counts them


async def compare_snapshots(context: StepContext, command: AnyCommand) -> None:
    session, result = context.session, context.result
    async for is_last_attempt in locator.poll(TARGET_TIMEOUT_SECONDS):
        try:
            after = await context.take_masked_snapshot()
            break
        except DocumentUnavailable:
            if is_last_attempt:
                raise
    # On returning to a tab, as when a popup closes, the baseline is that tab's own last snapshot.
    previous_url, before = session.last_reported.get(session.tab, ("", session.snapshots[-1]))
    context.snapshot_before, session.last_reported[session.tab] = before, (result.url, after)
    result.navigated = command.opens_page or result.url != session.url or session.tab is not session.reported_tab
    if command.opens_page:
        result.changes = snapshot_diff.get_first_lines(after)
    elif not command.prints_page:
        is_same_page = urlsplit(previous_url)[:3] == urlsplit(result.url)[:3]
        result.changes = snapshot_diff.diff_snapshots(before, after, is_same_page)
    if context.sampled_lines:
        transient_content.report_transient_lines(context, before + after)
    elif command.acts or command.resets_page:
        session.transient_lines = []
    session.url, session.reported_tab = result.url, session.tab
    session.add_snapshot(after)


async def check_effect(context: StepContext, command: AnyCommand) -> None:
    """Raise `no-effect` if the evidence contradicts the step's input."""
    result, check = context.result, context.effect_check
    has_page_changed = bool(result.changes or result.navigated or result.downloads or result.dialogs)
    if command.reports_no_change and result.action and not (has_page_changed or context.session.transient_lines):
        result.action += "; the page's text and controls did not change"
    if not check:
        return
    state = None
    if not result.navigated:
        with suppress(DocumentUnavailable):
            state = await check.element.refresh_state()
    reading = check.read_control(state) if state else ControlReading(ControlStatus.UNOBSERVABLE)
    outcome = decide_outcome(reading, has_page_changed)
    if outcome is Outcome.CONTRADICTED:
        raise ProjectError(NO_EFFECT, reading.error_message, check.fix)
    if outcome is Outcome.UNKNOWN and reading.note:
        result.notes.append(reading.note)


def finalize_findings(context: StepContext, command: AnyCommand) -> None:
    """Apply `--allow`, and add the remaining errors to the session."""
    result, session, allowed_kinds = context.result, context.session, context.step.allowed_kinds
    allowed = [problem for problem in result.problems if problem.kind in allowed_kinds]
    result.problems = [problem for problem in result.problems if problem not in allowed]
    result.notes += [f"allowed {str(problem).splitlines()[0].partition('; ')[0]}" for problem in allowed]
    if command.resets_page and not context.request.recording:
        session.errors.clear()
    session.errors += result.problems
    if not allowed:  # otherwise the warnings may be consequences of the allowed problem
        session.errors += [warning for warning in result.warnings if warning.kind in _ERROR_WARNING_KINDS]
    del result.problems[_MAX_FINDINGS:], result.warnings[_MAX_FINDINGS:]
