"""The commands that start and stop agents."""
