"""What anyone can look at. Nothing here writes an order."""
