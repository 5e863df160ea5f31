"""The agent builder page, and sign-in to MCP servers."""
