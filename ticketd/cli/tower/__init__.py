"""The commands of the Tower and the user."""
