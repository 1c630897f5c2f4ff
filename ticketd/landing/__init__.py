"""Results: what each is built from, what its own change is, and whether it landed."""
