"""From records to bytes. Start at `edit`."""
