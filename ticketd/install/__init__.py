"""Installing ticketd in a repository, and taking it out again."""
