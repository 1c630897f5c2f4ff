"""What must happen although no command runs."""
