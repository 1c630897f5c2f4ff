"""The one write path: one lock, and one loop that tries again."""
