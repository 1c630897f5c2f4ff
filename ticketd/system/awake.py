"""Keeping the machine from going to sleep."""

from collections.abc import Iterator
from contextlib import contextmanager

from wakepy import keep


@contextmanager
def kept_awake() -> Iterator[bool]:
    """Yields whether the system offers it. The screen may still turn off and lock."""
    with keep.running(on_fail="pass") as mode:
        yield bool(mode.active)
