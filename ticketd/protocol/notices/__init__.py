"""Who is due to be told what. Start at `notifications`."""
