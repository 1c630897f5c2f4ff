"""What a worker does: ask, wait and interview the user."""
