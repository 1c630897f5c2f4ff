"""The daemon. It makes answers instant, keeps the timers and serves the page."""
