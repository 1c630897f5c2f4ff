"""The commands that set ticketd up, and those that hosts call."""
