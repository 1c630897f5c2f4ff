"""Control Tower's decision log and state file. Start at `log_entries`."""
