from devkit.automation import snapshot_diff
from devkit.automation.command import Command, StepSender
from devkit.automation.options import UNTRUNCATED, Option, define_flag
lazy from devkit.automation.step_context import StepContext

FIND = Option("--find", "TEXT", "only the lines that have this text", str)
URLS = define_flag("--urls", "show where links lead")


def snapshot(self: StepSender, /, target: str | None = None, **options: str | float) -> str:
    return self.step("snapshot", target, **options).output


async def _read_snapshot(context: StepContext) -> None:
    session, include_urls = context.session, context.step.has_option(URLS)
    if element := await context.locate_scope():
        lines = await element.dom.take_snapshot(element.state.ref, include_urls)
    else:
        lines = await session.dom.take_snapshot(include_urls=True) if include_urls else session.snapshots[-1]
        context.result.navigated = True  # prints the page's URL and title
    if (search_text := context.step.get_option(FIND)) is not None:
        lines = snapshot_diff.filter_lines(lines, search_text) or [f"(no line has {search_text!r})"]
    context.set_output("\n".join(lines) or "(nothing to see)", "give a TARGET or --find TEXT, or add --all")


SNAPSHOT = Command(
    name="snapshot",
    usage="[TARGET]",
    summary="the page's text and controls, with refs",
    options=(FIND, URLS, UNTRUNCATED),
    method=snapshot,
    read=_read_snapshot,
    prints_page=True,
)
