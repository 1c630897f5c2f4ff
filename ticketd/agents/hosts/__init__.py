"""Setting agent hosts up to use ticketd, checking that, and undoing it."""
