"""The commands that check orders, commits and the installation."""
