"""The doors for coding agents: MCP, host hooks and the BAT-compatible helper."""
