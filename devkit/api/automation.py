"""Browser sessions that persist between calls."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from msgspec.structs import replace

from devkit.api.shot import with_site
from devkit.automation import help_text
from devkit.automation.commands import CommandRegistry, get_command, list_commands
from devkit.automation.operations import RUN_STEP
from devkit.automation.options import SERVICE
from devkit.automation.session_records import delete_record
from devkit.automation.step_messages import DEFAULT_SESSION, StepReply, StepRequest, StepResult
from devkit.automation.step_parser import parse_step
from devkit.automation.value_parsers import parse_session_name
from devkit.browser.options import Site
from devkit.core.context import OptionalPath
from devkit.core.errors import ProjectError
from devkit.ipc import client
from devkit.project import Project
from devkit.services.pending_operation import PendingOperation, complete_operation

__all__ = ["BrowserSession", "StepResult", "browse", "browser_verbs"]


def browse(
    step: str | Sequence[str],
    *,
    session: str = DEFAULT_SESSION,
    user: str | None = None,
    confined: bool = False,
    cwd: OptionalPath = None,
) -> StepResult:
    """Run `step`, given as a line (`click button "Save"`) or as its words, and return its result.

    A step that cannot run, or an expectation that fails, raises. A page problem gives `ok=False`.
    `confined` keeps `open` to this checkout's servers, `upload` to its ordinary files and `state` to its default path.
    """
    return complete_operation(prepare_step(step, session=session, user=user, confined=confined, cwd=cwd))


def prepare_step(
    source: str | Sequence[str],
    *,
    session: str = DEFAULT_SESSION,
    user: str | None = None,
    confined: bool = False,
    cwd: OptionalPath = None,
) -> StepResult | PendingOperation[StepResult]:
    """As `browse`, but a step that needs the services to be ensured is returned as a `PendingOperation`."""
    step = parse_step(source)
    command = get_command(step)
    request = StepRequest(step, parse_session_name(step.session or session), step.user or user, confined=confined)
    project = Project.load(cwd)
    # Other steps leave the services alone, because a restart would hide a crash that a click caused.
    reply = None if command.resets_page else _call_running_daemon(project, request)
    if reply and not reply.needs_site:
        return _unwrap_reply(reply)
    if command.select_sessions_to_close:
        for name in command.select_sessions_to_close(project, request):
            delete_record(project, name)
        return StepResult(session=request.session, action="nothing was open")

    def run_with_site(site: Site) -> StepResult:
        return _unwrap_reply(client.call_operation(project, RUN_STEP, replace(request, site=site)))

    return with_site(project, step.get_option(SERVICE), run_with_site)


def _call_running_daemon(project: Project, request: StepRequest) -> StepReply | None:
    """Return None if there is no daemon. A retry is safe: a new daemon does not act on a restored page."""
    try:
        return client.call_operation(project, RUN_STEP, request)
    except ProjectError as error:
        if error.code != "resident-gone":
            raise
        return None


def _unwrap_reply(reply: StepReply) -> StepResult:
    if reply.failure:
        raise reply.failure.to_error(reply.result)
    return reply.result


def browser_verbs() -> str:
    """The commands that `browse` takes, one per line."""
    return help_text.format_reference()


@dataclass
class BrowserSession(CommandRegistry):
    """`browse`, with a method for each command. Keywords are the options: `within`, `nth`, `timeout`, `dismiss`…"""

    session: str = DEFAULT_SESSION
    user: str | None = None
    cwd: OptionalPath = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def step(self, verb: str, *words: object, **options: str | float | None) -> StepResult:
        """Run the command `verb`. `words` and `options` that are None are omitted."""
        flags = [
            _FLAGS_BY_KEYWORD.get(keyword, f"--{keyword}") + ("" if value is True else f"={value}")
            for keyword, value in options.items()
            if value is not None and value is not False
        ]
        arguments = [str(word) for word in words if word is not None]
        return browse([verb, *flags, "--", *arguments], session=self.session, user=self.user, cwd=self.cwd)


_FLAGS_BY_KEYWORD = {
    option.keyword: option.flag for command in list_commands() for option in command.all_options if option.keyword
}
