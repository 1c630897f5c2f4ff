"""What a worker, the Tower or the user can do. Every door calls these, in its own process."""
