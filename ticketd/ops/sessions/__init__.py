"""An agent's session between its turns: who it is, and how it is woken."""
