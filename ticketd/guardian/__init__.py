"""Runs a command under a process that holds its lock and outlasts it."""
