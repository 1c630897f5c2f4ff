"""What is known of each agent host: its settings, command line and events."""
