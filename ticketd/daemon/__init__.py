"""One daemon a repository: it makes answers instant, keeps the timers and hosts the page."""
