"""The protocol as pure functions: no files, no clock, no environment."""
