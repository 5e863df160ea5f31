"""Saved agents, their tool rules and their MCP servers. Needs only the core install, and runs no plugin."""
