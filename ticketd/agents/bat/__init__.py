"""What Control Tower's skills expect of BAT, its terminal, served by ticketd."""
