"""How "look again" travels. It carries IDs and numbers, never the text of a question or an answer."""
