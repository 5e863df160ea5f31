"""`devkit preflight`."""

from devkit.cli.parser import Arguments, CommandGroup
from devkit.core.result import Result
lazy from devkit.api.preflight import preflight


def register(commands: CommandGroup) -> None:
    parser = commands.add_command(
        "preflight", "check keys, services, tools, sign-in and the project's checks", _run_preflight, warm=True
    )
    parser.add_argument(
        "--as", dest="user", metavar="EMAIL", help="the user to check (default: the first of dev.users)"
    )


def _run_preflight(args: Arguments) -> Result:
    return preflight(args.user)
