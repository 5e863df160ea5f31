"""`devkit shot`."""

from devkit.cli.parser import Arguments, CommandGroup, HandlerResult
lazy from devkit.api.shot import ShotOptions, prepare_shot


def register(commands: CommandGroup) -> None:
    parser = commands.add_command("shot", "ensure, sign in, settle, capture and judge a page", _run_shot, warm=True)
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="paths or URLs (default: /)")
    add("--as", dest="user", action="append", metavar="EMAIL", help="sign in as this user; several with commas")
    add("--viewport", action="append", help="mobile, tablet, desktop, wide or WIDTHxHEIGHT; several with commas")
    add("--scheme", action="append", help="light, dark or light,dark")
    add("--full", action="store_true", help="the whole page, with what loads on scrolling")
    add("--selector", metavar="CSS", help="only this element")
    add("--name", help="the file's name in the artifacts folder; replaces an earlier shot of that name")
    add("--service", metavar="NAME", help="aim paths at this service, not at the front one")
    add("--strict", action="store_true", help="count console errors and all failed requests as problems")
    add("--timeout", type=float, default=10, metavar="SECONDS", help="how long a page may take to settle (default: 10)")


def _run_shot(args: Arguments) -> HandlerResult:
    shot_options = ShotOptions(
        pages=args.paths,
        user=args.user,
        viewport=args.viewport,
        scheme=args.scheme,
        full=args.full,
        selector=args.selector,
        name=args.name,
        service=args.service,
        strict=args.strict,
        timeout=args.timeout,
    )
    return prepare_shot(shot_options)
