"""Pure rules: an order, or an old and a new one, gives findings."""
