from devkit.automation.command import Command, StepSender
from devkit.automation.options import define_flag
lazy from devkit.automation.session_records import list_session_names
lazy from devkit.automation.step_messages import StepRequest, StepResult
lazy from devkit.project import Project

ALL_SESSIONS = define_flag("--all", "every session", keyword="everything")


def close(self: StepSender, /) -> StepResult:
    return self.step("close")


def _select_sessions(project: Project, request: StepRequest) -> list[str]:
    if request.step.has_option(ALL_SESSIONS) and not request.recording:
        return list_session_names(project)
    return [request.session]


CLOSE = Command(
    name="close",
    summary="close the session",
    options=(ALL_SESSIONS,),
    method=close,
    select_sessions_to_close=_select_sessions,
)
