"""`devkit agents ui` and `devkit agents connect`."""

lazy import asyncio

from devkit.cli.parser import Arguments, CommandGroup
from devkit.core.result import Result
lazy from devkit.agents.ui import connect
lazy from devkit.agents.ui.launch import open_page


def register(agents: CommandGroup) -> None:
    ui = agents.add_command("ui", "print the link to the page for building agents and watching their threads", _run_ui)
    ui.add_argument("--port", type=port, help="default: the one it had last, else any free one")
    connect = agents.add_command("connect", "sign in to an MCP server", _run_connect)
    connect.add_argument("server", metavar="SERVER", help="its id, as `devkit agents list` shows it")
    mode = connect.add_mutually_exclusive_group()
    mode.add_argument("--again", action="store_true", help="sign in even if it is connected, as for another account")
    mode.add_argument("--forget", action="store_true", help="revoke and delete the stored sign-in")
    connect.add_argument("--client-id", help="of an OAuth app that you registered; its secret is $MCP_CLIENT_SECRET")
    connect.add_argument("--port", type=port, help="where the browser is sent back to; default: any free one")
    connect.add_argument("--timeout", type=seconds, default=300, metavar="SECONDS", help="default: 300")
    for parser in (ui, connect):
        parser.add_argument("--no-open", action="store_true", help="do not open a browser, even from a terminal")


# argparse quotes these two names in its errors: "invalid port value".
def port(text: str) -> int:
    if not 0 < int(text) < 65536:
        raise ValueError
    return int(text)


def seconds(text: str) -> float:
    if not 0 < float(text) <= 1800:  # the authorization request expires after 30 minutes
        raise ValueError
    return float(text)


def _run_ui(args: Arguments) -> Result:
    return open_page(args.port, browse=not (args.no_open or args.json))


def _run_connect(args: Arguments) -> Result:
    if args.forget:
        return asyncio.run(connect.disconnect_server(args.server))
    options = {"again": args.again, "client_id": args.client_id, "port": args.port, "browse": not args.no_open}
    return asyncio.run(connect.connect_server(args.server, args.timeout, **options))
