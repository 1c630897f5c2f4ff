"""The unattended Tower."""
