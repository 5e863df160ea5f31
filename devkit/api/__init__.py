"""One function per operation, each returning a typed result. The CLI, MCP and pytest plugin only render these."""
