"""`ticketd hook`: what an agent host calls around its tools and turns."""
