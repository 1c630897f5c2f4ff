"""Sharing the orders' branch through a git remote, which is the arbiter."""
