"""Checks of orders, commits and the installation."""
