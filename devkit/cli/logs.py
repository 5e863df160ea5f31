"""`devkit logs`."""

import msgspec

from devkit.cli.parser import Arguments, CommandGroup
from devkit.core.result import Result
lazy from devkit.api import logs
lazy from devkit.core.log.reader import Line


def register(commands: CommandGroup) -> None:
    parser = commands.add_command(
        "logs", "show the servers' and the browser's output", _run_logs, warm=lambda args: not args.follow
    )
    parser.add_argument("--tag", action="append", default=[], help="a service, `browser` or `devkit`; repeatable")
    parser.add_argument("--errors", action="store_true", help="only errors, with their stacks")
    parser.add_argument("--since", metavar="TIME", help="only the last 30s, 5m, 2h")
    parser.add_argument("--new", action="store_true", help="only what came since the last --new")
    parser.add_argument("-n", "--lines", type=int, metavar="N", help="at most this many (200)")
    parser.add_argument("-f", "--follow", action="store_true", help="keep printing; with --json, an object a line")


def _run_logs(args: Arguments) -> Result | int:
    result = logs.logs(tag=args.tag, errors=args.errors, since=args.since, new=args.new, lines=args.lines)
    if not args.follow:
        return result
    print_lines(result.lines, args.json)
    for lines in logs.follow_logs(result.cursor, tag=args.tag, errors=args.errors):
        print_lines(lines, args.json)
    return 0


def print_lines(lines: list[Line], as_json: bool) -> None:
    if lines:
        print("\n".join(msgspec.json.encode(line).decode() if as_json else str(line) for line in lines), flush=True)
