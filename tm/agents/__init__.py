"""Living beside coding agents: hooks, their installer, usage figures, and the MCP server."""
