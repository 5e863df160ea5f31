"""Restores a session that was lost, before its next step runs."""

from msgspec.structs import replace

from devkit.auth.login_cache import LoginCache
from devkit.automation.commands import get_command
from devkit.automation.commands.open import OPEN
from devkit.automation.session_records import SessionRecord
from devkit.automation.step import Step
from devkit.automation.step_context import StepContext
from devkit.automation.step_messages import Failure, StepReply, StepResult
from devkit.automation.step_runner import StepRunner


async def restore_session(
    context: StepContext, lost: SessionRecord, login_cache: LoginCache, *, reopen_page: bool
) -> StepReply | None:
    """Add a note about the `lost` session. Returns a reply if the step must not run on the reopened page."""
    session, step, result = context.session, context.step, context.result
    actions = ["relaunched"]
    if session.user:
        actions.append(f"signed in again as {session.user}")
    if reopen_page:
        actions.append(f"opened {lost.url} again")
    result.notes.append(
        f"the session was lost ({lost.ended}), and with it the cookies, storage, tabs, refs and unsent input; "
        + " and ".join(actions)
    )
    if not reopen_page:
        return None
    request = replace(context.request, step=Step(OPEN.name, values=[_rebase_url(lost, session.site.url)]))
    open_context = StepContext(context.project, session, request, StepResult(session=result.session))
    reopened = (await StepRunner(open_context, login_cache).run_step()).result
    result.problems += reopened.problems
    command = get_command(step)
    if command.acts or command.asserts or (step.target and step.target.kind == "ref"):
        result.ok, result.url = False, reopened.url
        message = f"{step.verb} was not done, because the page is not as you left it"
        failure = Failure("page-lost", message, "devkit browser snapshot, then go on")
        return context.masker.mask_struct(StepReply(result, failure))
    return None


def _rebase_url(record: SessionRecord, base_url: str) -> str:
    """The checkout's ports may have changed since `record` was saved, and another checkout may have the old ones."""
    if record.base and record.url.startswith(f"{record.base}/"):
        return base_url + record.url.removeprefix(record.base)
    return record.url
