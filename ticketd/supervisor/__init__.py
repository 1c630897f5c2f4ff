"""`ticketd work`: the supervisor that runs a queue of orders. Start at `supervisor`."""
