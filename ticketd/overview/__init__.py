"""How all the orders stand: the status and the digest. Nothing here writes an order."""
