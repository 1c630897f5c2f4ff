"""The MCP server. Importing this package loads nothing else: see `server`."""
