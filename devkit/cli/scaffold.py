from devkit.cli.parser import Arguments, CommandGroup
from devkit.core.result import Result
lazy from devkit.api.scaffold import init


def register(commands: CommandGroup) -> None:
    parser = commands.add_command("init", "make this repo ready for agents; keeps all that you wrote", _run_init)
    parser.add_argument("--dry-run", action="store_true", help="show the changes and make none")
    parser.add_argument(
        "--for",
        dest="hosts",
        action="append",
        default=[],
        metavar="HOST",
        help="also wire the skills and MCP for amp, claude, codex, opencode, copilot or all; repeatable",
    )


def _run_init(args: Arguments) -> Result:
    return init(hosts=args.hosts, dry_run=args.dry_run)
