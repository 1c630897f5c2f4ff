"""Coding agents ask their questions in git, and get their answers there."""

__version__ = "0.2.0"
