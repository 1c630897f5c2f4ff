"""Turns a worker's `Bounds` into the settings of each host's own sandbox."""
