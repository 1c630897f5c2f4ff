"""Control Tower's decision log and state file. Start at `entries`."""
