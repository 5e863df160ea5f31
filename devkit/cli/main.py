"""Turns arguments into output and an exit code. This is the one place where an error becomes either."""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec

import devkit
from devkit.cli import (
    agents,
    automation,
    completion,
    diagnostics,
    image,
    logs,
    mcp,
    preflight,
    proof,
    provision,
    scaffold,
    services,
    shot,
)
from devkit.cli.parser import Arguments, CommandGroup, ExecRequest, HandlerResult, Parser
from devkit.core import paths
from devkit.core.cancellation import cancel_on_signal
from devkit.core.context import Caller
from devkit.core.errors import DevkitError, UsageError, translate_error
from devkit.core.result import Result
lazy from devkit.services.plan import EnsurePlan

# In the order of `devkit --help`.
_COMMAND_MODULES = (
    services,
    logs,
    preflight,
    shot,
    automation,
    proof,
    image,
    scaffold,
    provision,
    diagnostics,
    completion,
    mcp,
    agents,
)


class CommandOutput(NamedTuple):
    exit_code: int
    stdout: str = ""
    stderr: str = ""


def build_parser(command: str = "") -> Parser:
    """With `command`, the parser may lack every other command, and takes less time to build."""
    parser = Parser(prog="devkit", description="Dev servers, sign-in, screenshots and one log for any web project.")
    parser.add_argument("--version", action="version", version=f"devkit {devkit.__version__}")
    commands = CommandGroup(parser)
    for module in _COMMAND_MODULES:
        module.register(commands)
        if commands.has_command(command) and command != "completion":  # which describes all the others
            break
    return parser


@cache
def get_parser() -> Parser:
    """Return the parser that all threads share."""
    return build_parser()


def run_locally(
    argv: list[str], report_progress: Callable[[str], None], exec_command: Callable[[list[str], dict[str, str]], str]
) -> CommandOutput:
    """Run a command in the user's process. `exec_command` replaces the process, or returns why it cannot."""
    caller = Caller(Path(), paths.get_process_environment(), report_progress)
    argv = argv or ["--help"]
    try:
        with cancel_on_signal(caller.cancellation), caller.activate():
            args = parse_arguments(argv, build_parser(argv[0]))
            result: HandlerResult = args.handler(args)
            if not isinstance(result, Result | int | ExecRequest):
                result = result.complete()
        if isinstance(result, ExecRequest):
            raise UsageError(
                "cannot-run",
                f"cannot run {result.argv[0]!r}: {exec_command(*result)}",
                "check its name; for shell syntax, use `devkit exec -- sh -c '…'`",
            )
        return _render_result(result, args.json)
    except SystemExit as request:  # from `--help` or `--version`, whose text is still in stdout's buffer
        if not isinstance(request.code, int):
            raise
        return CommandOutput(request.code)
    except Exception as error:
        return _render_error(error, argv, caller)


def run_in_daemon(argv: list[str], caller: Caller) -> CommandOutput | ExecRequest | EnsurePlan | None:
    """Run a warm command for `caller`. A plan or None means that nothing was done, and the client must run it."""
    own_arguments = _list_own_arguments(_normalize_argv(argv))
    if not own_arguments or {"-h", "--help", "--version"}.intersection(own_arguments):
        return None  # argparse would print to this process's stdout
    try:
        args = parse_arguments(argv)
        if not (args.warm(args) if callable(args.warm) else args.warm):
            return None
        caller.cancellation.raise_if_cancelled()
        with caller.activate():
            result: HandlerResult | EnsurePlan = args.handler(args)
            if not isinstance(result, Result | int | ExecRequest | EnsurePlan):
                result = result.complete_if_ready()
        return _render_result(result, args.json) if isinstance(result, Result | int) else result
    except Exception as error:
        return _render_error(error, argv, caller)


def parse_arguments(argv: list[str], parser: Parser | None = None) -> Arguments:
    """`--json` may stand anywhere before `--`. `parser` defaults to the shared one."""
    parser = parser or get_parser()
    own_arguments = _list_own_arguments(argv := _normalize_argv(argv))
    options = [word for word in own_arguments if word != "--json"]
    words = options + argv[len(own_arguments) :]
    args, extra = parser.parse_known_args(words)
    command_path = args.parser.prog.split()[1:]
    if extra and not args.takes_command and words[: len(command_path)] == command_path:
        # argparse takes no more positional arguments after an option. Intermixed parsing does, but it modifies the
        # parser while it runs, so it cannot use the one that the daemon's threads share.
        private_parser = build_parser().parse_known_args(words)[0].parser
        args, extra = private_parser.parse_known_intermixed_args(words[len(command_path) :])
    args.json = "--json" in own_arguments
    if args.takes_command and "--" in argv:
        args.command = argv[len(own_arguments) + 1 :]
        extra = parser.parse_known_args(options)[1]
    if extra:
        args.parser.reject_arguments(extra)
    return args


def _normalize_argv(argv: list[str]) -> list[str]:
    """`help X` becomes `X --help`. `exec` gets a `--` before its command, so that the command keeps its options."""
    positions = [index for index, word in enumerate(_list_own_arguments(argv)) if not word.startswith("-")]
    if argv[:1] == ["help"]:
        return [*argv[1:], "--help"]
    if len(positions) > 1 and argv[positions[0]] == "exec":
        return [*argv[: positions[1]], "--", *argv[positions[1] :]]
    return argv


def _list_own_arguments(argv: list[str]) -> list[str]:
    return argv[: argv.index("--")] if "--" in argv else argv


def _render_result(result: Result | int, as_json: bool) -> CommandOutput:
    if isinstance(result, int):
        return CommandOutput(result)
    text = msgspec.json.encode(result.json()).decode() if as_json else result.text()
    return CommandOutput(result.exit_code(), f"{text}\n" if text else "")


def _render_error(exception: Exception, argv: list[str], caller: Caller) -> CommandOutput:
    """Raise `exception` again if it is a closed pipe, or is unexpected and DEVKIT_DEBUG is set."""
    is_debugged = caller.env.get("DEVKIT_DEBUG") and not isinstance(exception, DevkitError)
    if is_debugged or isinstance(exception, BrokenPipeError):
        raise exception
    error = translate_error(exception)
    if "--json" in _list_own_arguments(_normalize_argv(argv)):
        # The standard encoder, as the argument that a message quotes need not be valid Unicode.
        return CommandOutput(
            error.exit_code, json.dumps(error.json(), ensure_ascii=False, separators=(",", ":")) + "\n"
        )
    return CommandOutput(error.exit_code, stderr=f"{error}\n")
