from devkit.cli.parser import Arguments, CommandGroup
lazy from devkit.mcp.server import build_server


def register(commands: CommandGroup) -> None:
    commands.add_command("mcp", "serve devkit's tools to an MCP client, on stdin and stdout", _run_server)


def _run_server(args: Arguments) -> int:
    build_server().run("stdio")
    return 0
