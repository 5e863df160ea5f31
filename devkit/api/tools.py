"""devkit's operations as tools for a model, shared by the MCP server and custom agents.

A tool's signature is its schema and its docstring is its description. It acts for the current `Caller` and
never raises.
"""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Annotated
lazy import asyncio

from msgspec import Struct
from msgspec.structs import replace
from pydantic import Field

from devkit.api import automation, proof, services
from devkit.api import logs as log
from devkit.api import preflight as checks
from devkit.api import shot as shots
from devkit.automation.commands import get_command
from devkit.automation.step_parser import parse_step
from devkit.browser.options import resolve_url
from devkit.core.cancellation import CancellationToken
from devkit.core.context import Caller
from devkit.core.errors import UsageError, translate_error
from devkit.core.result import Result
lazy from devkit.image import attachments

Names = Annotated[str | list[str] | None, Field(description="Names of services. Default: all.")]
User = Annotated[str | None, Field(description="The email address of the user to sign in as.")]
_confined = ContextVar("confined", default=False)


class ToolOutput(Struct):
    ok: bool
    text: str
    images: list[tuple[bytes, str]] = []  # each with its media type


TOOLS: dict[str, Callable[..., ToolOutput]] = {}
READ_ONLY_TOOLS = frozenset({"status", "logs"})


@contextmanager
def confine_tools() -> Iterator[None]:
    """For a model with no shell: inside this, tools run no command of its own and reach only this checkout."""
    token = _confined.set(True)
    try:
        yield
    finally:
        _confined.reset(token)


async def run_cancellable[T](caller: Caller, function: Callable[[], T]) -> T:
    """Run `function` in a thread for `caller`. If this task is cancelled, so is the operation."""
    token = CancellationToken()

    def run_with_token() -> T:
        with replace(caller, cancellation=token).activate():
            return function()

    try:
        return await asyncio.to_thread(run_with_token)
    except asyncio.CancelledError:
        token.cancel()
        raise


def format_failure(error: Exception) -> ToolOutput:
    return ToolOutput(False, str(translate_error(error)))


def _register_tool[**P](function: Callable[P, ToolOutput]) -> Callable[P, ToolOutput]:
    @functools.wraps(function)
    def call_with_error_output(*args: P.args, **options: P.kwargs) -> ToolOutput:
        try:
            return function(*args, **options)
        except Exception as error:
            return format_failure(error)

    TOOLS[function.__name__] = call_with_error_output
    return call_with_error_output


def _render_output(result: Result, *images: str | None) -> ToolOutput:
    paths = [Caller.get_current().cwd / image for image in images if image]
    encoded, notes = attachments.encode_attachments(paths) if paths else ([], [])
    return ToolOutput(result.ok, "\n".join([result.text() or "(nothing)", *notes]), list(encoded))


def _to_list(value: str | list[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else value or []


@_register_tool
def ensure(
    names: Names = None, restart: Annotated[bool, Field(description="Restart them even if healthy.")] = False
) -> ToolOutput:
    """Get this checkout's dev servers answering, and give their URLs. Reuses healthy ones and restarts dead or
    outdated ones. Use this, never a dev command or a guessed port. Safe to repeat."""
    return _render_output((services.restart if restart else services.ensure)(*_to_list(names)))


@_register_tool
def status() -> ToolOutput:
    """The state, port and URL of each service and task. Starts nothing."""
    return _render_output(services.status())


@_register_tool
def stop(names: Names = None) -> ToolOutput:
    """Stop this checkout's services. Their data and ports are kept."""
    return _render_output(services.stop(*_to_list(names)))


@_register_tool
def logs(
    tag: Annotated[str | None, Field(description="A service's name, `browser` or `devkit`.")] = None,
    errors: Annotated[bool, Field(description="Only errors, with their stacks.")] = False,
    since: Annotated[str | None, Field(description="Such as 30s or 5m.")] = None,
    new: Annotated[bool, Field(description="Only what came since the last call with `new`.")] = False,
    lines: Annotated[int, Field(ge=1, le=1000)] = 100,
) -> ToolOutput:
    """The last lines of the one log that holds every service's output and the browser's console."""
    return _render_output(log.logs(tag=tag or (), errors=errors, since=since, new=new, lines=lines))


@_register_tool
def preflight(user: User = None) -> ToolOutput:
    """Whether the app is ready to be tried: servers, secrets, sign-in and the project's own checks, each with a fix."""
    return _render_output(checks.preflight(user))


@_register_tool
def shot(
    path: Annotated[str | list[str], Field(description="A path such as /orders, or a URL; or several.")] = "/",
    user: User = None,
    viewport: Annotated[str | None, Field(description="mobile, tablet or WxH; several with commas.")] = None,
    scheme: Annotated[str | None, Field(description="light, dark, or both with a comma.")] = None,
    full: Annotated[bool, Field(description="The whole page, not only the first screen.")] = False,
    selector: Annotated[str | None, Field(description="CSS of one element to capture.")] = None,
    name: Annotated[str | None, Field(description="The file's name, without .png.")] = None,
    service: Annotated[str | None, Field(description="Another service than the front one.")] = None,
    strict: Annotated[bool, Field(description="Count console errors as problems.")] = False,
    timeout: Annotated[float, Field(description="Seconds to wait for the page to settle.")] = 10,
) -> ToolOutput:
    """Screenshot a page and judge it. Starts the servers, signs in and waits for the page to settle. Returns the
    image with any exception, failed request, error overlay or blank page. Use it to check every visible change."""
    paths, placeholder_origin = _to_list(path), "http://front.invalid"
    if _confined.get() and any(
        not resolve_url(placeholder_origin, item).startswith(f"{placeholder_origin}/") for item in paths
    ):
        raise UsageError("not-allowed", "this agent may open only this checkout's pages", "give a path such as /orders")
    result = shots.shot(
        *paths,
        user=user,
        viewport=viewport,
        scheme=scheme,
        full=full,
        selector=selector,
        name=name,
        service=service,
        strict=strict,
        timeout=timeout,
    )
    sheet = result.sheet if len(result.shots) > attachments.MAX_ATTACHMENTS else None
    return _render_output(result, sheet, *(item.path for item in result.shots))


@_register_tool
def browser(
    step: Annotated[str, Field(description='One step, quoted as in a shell: open /orders, or click button "Save".')],
    session: Annotated[str, Field(description="Each name has its own page and cookies.")] = "default",
    user: User = None,
) -> ToolOutput:
    """Drive a page that lasts between calls, one step at a time. Begin with `open PATH`, then `snapshot` for the
    elements. Each step waits, then reports what changed and any error that it caused. The steps:
    """
    result = automation.browse(step, session=session, user=user, confined=_confined.get())
    is_screenshot = get_command(parse_step(step)).saves_image  # the path of `state` holds cookies
    return _render_output(result, result.path if is_screenshot else None)


browser.__doc__ = f"{(browser.__doc__ or '').rstrip()}\n{automation.browser_verbs()}"


@_register_tool
def prove(
    steps: Annotated[str | None, Field(description="The steps of the browser tool, one to a line.")] = None,
    file: Annotated[str | None, Field(description="A file of such steps, in place of `steps`.")] = None,
    name: Annotated[str | None, Field(description="The name of the proof's directory.")] = None,
    user: User = None,
) -> ToolOutput:
    """Run a whole flow in a fresh browser, with `expect` steps, and write a proof for a reviewer: a report with a
    picture of each step, a video and the log. Returns the verdict and the last picture."""
    result = proof.prove(file, steps=steps, name=name, user=user, confined=_confined.get())
    last = next((step.image for step in reversed(result.steps) if step.image), None)
    return _render_output(result, last and f"{result.folder}/{last}")
