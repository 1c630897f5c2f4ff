"""All disk and git."""
