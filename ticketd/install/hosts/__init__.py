"""What each agent host needs in a project's settings, and how those are edited."""
