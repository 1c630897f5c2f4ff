"""The Python half of the git hooks. It loads no command-line library: every commit of an order waits for it."""
