"""The supervisor's records and rules. Start at `scheduling`."""
