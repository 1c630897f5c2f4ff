"""Transports: the socket's client, the routes to the Tower, and the user's notices."""
