"""The daemon, its timers and its page."""
