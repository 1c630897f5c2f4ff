"""What a worker, the Tower or the user can do. The doors go through this."""
