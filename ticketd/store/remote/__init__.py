"""Orders on a branch of their own, shared through a git remote. The remote is the arbiter."""
