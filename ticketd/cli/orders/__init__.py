"""The commands that make, show and mend orders."""
