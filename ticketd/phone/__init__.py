"""Answering from a phone, through the user's ntfy server."""
