"""An order and a move give records, or a refusal. Start at `transitions`."""
