"""Parses and validates a whole proof file, so that an error on its last line is found before any step runs."""

import re
from collections.abc import Callable, Container, Iterator, Mapping
from pathlib import Path

import msgspec

from devkit.automation import step_parser, tokenizer, value_parsers
from devkit.automation.commands import get_command, list_command_names, list_commands
from devkit.automation.options import SERVICE
from devkit.automation.step import Step
from devkit.automation.step_messages import DEFAULT_SESSION
from devkit.automation.tokenizer import build_step_error
from devkit.browser.options import resolve_url
from devkit.core.errors import DevkitError, UsageError, find_closest_match
from devkit.project import Project
from devkit.proof.proof_result import format_location

MAX_STEPS = 2_000
OUTPUT_VARIABLE = "OUTPUT"
_ANY_SESSION = ""
_MAX_REPORTED_ERRORS = 10
_VARIABLE = re.compile(r"\$\{([A-Z_][A-Z0-9_]*)\}|\$([A-Z_][A-Z0-9_]*)\b")
_STOP_WORDS = frozenset(["the", "a", "an", "that", "and", "as", "it", "is", "its", "their", "to", "of", "out", "in"])
_SHELL_PREFIX = re.compile(r"^(?:\$\s+)?(?:devkit\s+)?browser\s+", re.I)
_RUN = re.compile(r"run(?:\s+|$)", re.I)
_RUN_OPTION = re.compile(r"--(timeout|exit)[=\s]\s*(\S+)\s*")
_EXPECT_OUTPUT = re.compile(r"expect\s+output(?:\s+|$)", re.I)


class RunCommand(msgspec.Struct):
    command: str
    timeout: float = 120
    exit: int = 0


class ExpectOutput(msgspec.Struct):
    text: str


class ScriptLine(msgspec.Struct):
    number: int
    text: str
    comment: str  # the comment above it, which the report shows

    def parse_action(
        self, get_variable: Callable[[str], str] = lambda name: f"${{{name}}}", defined_names: Container[str] = ()
    ) -> Step | RunCommand | ExpectOutput:
        """Parse the line. `$NAME` without braces is a variable only if in `defined_names`, so `$USD` stays text."""

        def substitute(match: re.Match[str]) -> str:
            return get_variable(match[1] or match[2]) if match[1] or match[2] in defined_names else match[0]

        def expand(word: str) -> str:
            return _VARIABLE.sub(substitute, word)

        if match := _RUN.match(self.text):
            return _parse_run_command(self.text[match.end() :])
        if match := _EXPECT_OUTPUT.match(self.text):
            if not (text := " ".join(tokenizer.split_words(self.text[match.end() :], expand))).strip():
                raise build_step_error("expect output needs TEXT")
            return ExpectOutput(text)
        first = self.text.split()[0].lower()
        if first not in (names := list_command_names()) and find_closest_match(first, [*names, "run"]) == "run":
            raise build_step_error(f"{first[:40]!r} is not a verb; the nearest is 'run'")
        return step_parser.parse_step(self.text, expand)


class Script(msgspec.Struct):
    source: str  # its name, for messages
    directory: Path
    title: str
    lines: list[ScriptLine]

    def resolve_file(self, name: str, project: Project) -> Path:
        """Look for the file `name` under the checkout's root, then beside the proof."""
        candidates = [directory / name for directory in (project.root, self.directory)]
        return next((path for path in candidates if path.is_file()), candidates[0])


def parse_script(text: str, source: str, directory: Path) -> Script:
    """A comment on the first line is the title."""
    script, comment = Script(source, directory, "", []), ""
    for number, line in _join_continued_lines(text):
        if not line.startswith("#"):
            script.lines.append(ScriptLine(number, _SHELL_PREFIX.sub("", line), comment.strip()))
            comment = ""
        elif not line.startswith("#!") and not _is_commented_out_step(
            comment_text := " ".join(line.lstrip("#").split())
        ):
            if script.title or script.lines:
                comment += f" {comment_text}"
            else:
                script.title = comment_text
    if not 0 < len(script.lines) <= MAX_STEPS:
        cause = f"more than {MAX_STEPS:,} steps" if script.lines else "no steps"
        raise UsageError("bad-proof", f"the proof has {cause}", "write one step a line, such as `open /`, then `shot`")
    return script


def _join_continued_lines(text: str) -> Iterator[tuple[int, str]]:
    pending: list[str] = []
    for number, line in enumerate([*re.split(r"\r\n?|\n", text.removeprefix("\ufeff")), ""], 1):
        line = line.strip()
        if (len(line) - len(line.rstrip("\\"))) % 2 and (pending or not line.startswith("#")):
            pending.append(line[:-1])
        elif joined := "".join([*pending, line]).strip():
            yield number - len(pending), joined
            pending = []


def _is_commented_out_step(comment: str) -> bool:
    """Whether `comment` is a disabled step, which may hold a password and must not become a heading."""
    verb, *arguments = _SHELL_PREFIX.sub("", comment).split(" ")
    is_prose = not _STOP_WORDS.isdisjoint(arguments) and not re.search(r"""["=$]|\s['#-]""", comment)
    return verb in (*(command.name for command in list_commands()), "run") and not is_prose


def _parse_run_command(arguments: str) -> RunCommand:
    run = RunCommand("")
    while option := _RUN_OPTION.match(arguments):
        if option[1] == "timeout":
            run.timeout = value_parsers.parse_duration(option[2])
        else:
            run.exit = value_parsers.parse_integer(option[2], "an exit status", 0)
        arguments = arguments[option.end() :]
    run.command = tokenizer.strip_outer_quotes(arguments.removeprefix("-- ").strip())
    if not run.command or run.command.startswith("--"):
        raise build_step_error("run needs a command", "write: run [--timeout SECONDS] [--exit STATUS] COMMAND")
    return run


class ScriptValidator:
    """Validates the lines in order, tracking the sessions and output that earlier lines provide."""

    def __init__(self, script: Script, project: Project, allow_run: bool) -> None:
        self.script = script
        self.project = project
        self.allow_run = allow_run
        self.has_run_command = False
        self.open_sessions: set[str] = set()

    def validate(self, env: Mapping[str, str] | None = None) -> None:
        """Raise one error that lists all invalid lines. Variables are checked only if `env` is given."""
        errors: list[tuple[ScriptLine, DevkitError]] = []
        defined_names = {OUTPUT_VARIABLE, *(env or ())}
        for line in self.script.lines:
            try:
                self._validate_action(line.parse_action(lambda name: self._validate_variable(name, env), defined_names))
            except DevkitError as error:
                errors.append((line, error))
                self.open_sessions.add(_ANY_SESSION)  # the invalid line may have been an `open`
            if len(errors) == _MAX_REPORTED_ERRORS:
                break
        if errors:
            first = errors[0][1]
            listing = "\n".join(
                f"{format_location(self.script.source, line.number)}: {error.message}" for line, error in errors
            )
            code = first.code if first.code == "run-not-allowed" else "bad-proof"
            raise UsageError(code, self.project.mask(f"{listing}\nno step was run"), first.fix)

    def _validate_variable(self, name: str, env: Mapping[str, str] | None) -> str:
        if not self.allow_run:
            raise UsageError("run-not-allowed", f"${{{name}}} needs the right to run commands", "write the value out")
        if name == OUTPUT_VARIABLE and not self.has_run_command:
            raise build_step_error(
                f"${{{OUTPUT_VARIABLE}}} comes before any run line", "put a `run COMMAND` line above it"
            )
        if env is not None and name != OUTPUT_VARIABLE and name not in env:
            message = f"${{{name}}} is not set; the nearest is {find_closest_match(name, env)}"
            raise build_step_error(
                message, "set it in .env.local, or put the word in single quotes to mean it literally"
            )
        return "1"  # valid as a count, a key and a path

    def _validate_action(self, action: Step | RunCommand | ExpectOutput) -> None:
        if isinstance(action, RunCommand):
            if not self.allow_run:
                raise UsageError("run-not-allowed", "run needs a shell, and this caller has none", "remove the line")
            self.has_run_command = True
        elif isinstance(action, Step):
            self._validate_step(action)
        elif not self.has_run_command:
            raise build_step_error("expect output comes before any run line", "put a `run COMMAND` line above it")

    def _validate_step(self, step: Step) -> None:
        command, session = get_command(step), step.session or DEFAULT_SESSION
        if (path := command.get_page_path(step)) is not None:
            self.open_sessions.add(session)
            resolve_url("http://localhost", path or "/")
        elif not step.seconds and not {session, _ANY_SESSION} & self.open_sessions:
            location = f" in the session {session}" if step.session else ""
            raise build_step_error(f"{step.verb} comes before any page is open{location}", "put `open PATH` above it")
        if command.select_sessions_to_close:
            self.open_sessions.discard(session)
        for target in (step.target, step.destination, step.within):
            if target and target.kind == "ref":
                message = f"{target} is a ref of some other browser; a proof starts a fresh one"
                raise build_step_error(message, 'name the element as the snapshot does, such as: button "Save"')
        if service := step.get_option(SERVICE):
            self.project.validate_service_names([service])
        if command.takes_files and not self.has_run_command:  # a `run` line may create them
            for name in step.values:
                if not self.script.resolve_file(name, self.project).is_file():
                    fix = "give its path from the checkout's root, or from the proof"
                    raise build_step_error(f"{name} is not a file", fix)
