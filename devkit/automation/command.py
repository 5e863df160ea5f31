"""The definition of a browser command. The parser, help, proofs, MCP and `BrowserSession` all read it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass, field
from types import MethodType
from typing import Any, Concatenate, overload

from devkit.automation.options import COMMON_OPTIONS, DIALOG_OPTIONS, TARGET_OPTIONS, Option
from devkit.automation.step import Step
lazy from devkit.automation.step_context import StepContext
lazy from devkit.automation.step_messages import StepRequest, StepResult
lazy from devkit.project import Project

# A `type` statement is evaluated on use, so these aliases do not trigger the lazy imports.
type _Handler[T] = Callable[[StepContext], Coroutine[Any, Any, T]]
type _SessionSelector = Callable[[Project, StepRequest], list[str]]


class StepSender(ABC):
    """The `self` of a command's `BrowserSession` method."""

    @abstractmethod
    def step(self, verb: str, *words: object, **options: str | float | None) -> StepResult:
        """Run the command `verb`. `words` and `options` that are None are omitted."""


@dataclass(frozen=True, kw_only=True)
class Command[**P, R]:
    """A step runs in phases: `run`, wait for the page and judge it, diff the snapshot, `read`, `verify`.

    As an attribute of a `StepSender`, a command is a descriptor that binds `method`.
    """

    # Syntax
    name: str
    usage: str = ""
    summary: str
    synonyms: tuple[str, ...] = ()  # the names that other browser tools use
    options: tuple[Option[Any], ...] = ()  # those that `all_options` does not add
    parse_arguments: Callable[[Step, list[str]], None] | None = None  # default: parse the words by `usage`
    implied_flags: Mapping[str, str] = field(default_factory=dict)  # by synonym
    flags_as_words: Mapping[str, list[str]] = field(default_factory=dict)  # flags that stand for leading words
    takes_raw_text: bool = False  # in a line, the text after the name keeps its quotes and spaces
    method: Callable[Concatenate[StepSender, P], R]

    # Implementation
    run: _Handler[str] | None = None  # returns the description of its action
    read: _Handler[None] | None = None  # runs on the settled page, and writes to `context.result`
    verify: _Handler[None] | None = None  # runs once the step's findings are in `session.errors`
    select_sessions_to_close: _SessionSelector | None = None  # replaces all phases
    get_page_path: Callable[[Step], str | None] = lambda step: None  # the path or URL that the step loads, if any
    get_extra_seconds: Callable[[Step], float] = lambda step: 0  # how long `run` may take beyond one timeout
    has_field_value: Callable[[Step], bool] = lambda step: False  # `step.value` could be a password

    # Behaviour
    acts: bool = False  # it changes the page, so it is never retried, and never run on a restored page
    asserts: bool = False  # it tests the page, so it is never run on a restored page
    navigates: bool = False  # cancelling it stops the page's loading
    resets_page: bool = False  # it ensures the services, and clears the errors that `expect no-errors` counts
    opens_page: bool = False  # it may change the session's user, and prints the page's first lines as its changes
    prints_page: bool = False  # its output is the page's content, so it reports no changes
    checks_pixels: bool = False  # the verdict also tests whether the rendered page is blank
    reports_no_change: bool = False  # its action says so if the page did not react
    samples_transient_content: bool = True  # for a command that acts
    needs_page: bool = True  # if False, `--as` is enough to start a session with it
    takes_files: bool = False  # `step.values` are paths
    saves_image: bool = False  # `result.path` is an image

    def __post_init__(self) -> None:
        self.method.__doc__ = self.method.__doc__ or f"`{self.name} {self.usage}".rstrip() + f"`: {self.summary}."

    @property
    def all_options(self) -> list[Option[Any]]:
        options = list(self.options)
        if "TARGET" in self.usage or "CONDITION" in self.usage:
            options += TARGET_OPTIONS
        if self.acts:
            options += DIALOG_OPTIONS
        return [*options, *COMMON_OPTIONS]

    @overload
    def __get__(self, sender: None, owner: type) -> Callable[Concatenate[StepSender, P], R]: ...
    @overload
    def __get__(self, sender: StepSender, owner: type) -> Callable[P, R]: ...
    def __get__(self, sender: StepSender | None, owner: type) -> Callable[..., R]:
        return self.method if sender is None else MethodType(self.method, sender)


type AnyCommand = Command[..., Any]
