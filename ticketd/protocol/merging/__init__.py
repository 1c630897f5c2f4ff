"""The working file against what is committed. Start at `union`."""
