"""A worker's commands."""
