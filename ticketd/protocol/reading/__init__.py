"""From an order's bytes to the order. Start at `read`."""
