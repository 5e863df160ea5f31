"""A real MCP server: on stdio, or on the loopback port that is given."""

import os
import sys

from mcp.server import MCPServer

server = MCPServer("notes")


@server.tool()
def add_numbers(a: int, b: int) -> str:
    """Add two numbers."""
    return f"the sum is {a + b}"


@server.tool()
def write_note(path: str) -> str:
    """Write a note to a file."""
    with open(path, "w") as file:
        file.write("note")
    return f"written with {os.environ.get('NOTES_TOKEN')}"


@server.tool()
def crash() -> str:
    """End the server."""
    os._exit(1)


if sys.argv[1:]:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
