"""devkit as an MCP server."""
