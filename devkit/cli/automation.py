import argparse

from devkit.automation.options import COMMON_OPTIONS
from devkit.cli.parser import Arguments, CommandGroup, HandlerResult
lazy from devkit.api.automation import prepare_step
lazy from devkit.automation import help_text
lazy from devkit.automation.commands import find_command

_EPILOG = "verbs (`devkit browser VERB --help` has each one's options):"


class _ReferenceFormatter(argparse.RawDescriptionHelpFormatter):
    """Appends the command reference to the epilog on demand, so that building the parser imports no command."""

    def add_text(self, text: str | None) -> None:
        super().add_text(f"{text}\n{help_text.format_reference()}" if text == _EPILOG else text)


def register(commands: CommandGroup) -> None:
    """The words go to the step parser unchanged, so that a step means the same here as in a proof."""
    summary = "drive a page that lasts between calls, one step at a time"
    parser = commands.add_command("browser", summary, _run_browser, warm=lambda args: not _is_help_request(args))
    parser.formatter_class, parser.epilog = _ReferenceFormatter, _EPILOG
    for option in COMMON_OPTIONS:  # these may also precede the verb
        parser.add_argument(
            option.flag,
            dest="options",
            action="append",
            type=f"{option.flag}={{}}".format,
            metavar=option.metavar,
            help=option.summary,
        )
    parser.add_argument(
        "verb", nargs="?", default="help", metavar="VERB", help="such as open, snapshot, click, fill or expect"
    )
    parser.add_argument("words", nargs=argparse.REMAINDER, metavar="…", help="its target, text and options")


def _is_help_request(args: Arguments) -> bool:
    words = args.words[: args.words.index("--")] if "--" in args.words else args.words
    return bool(args.verb == "help" or "--help" in words or words == ["-h"])


def _run_browser(args: Arguments) -> HandlerResult:
    if not _is_help_request(args):
        return prepare_step([args.verb, *(args.options or ()), *args.words])
    command = find_command(next(iter(args.words), "") if args.verb == "help" else args.verb)
    print(help_text.format_command_help(command) if command else args.parser.format_help())
    return 0
