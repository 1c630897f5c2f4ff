"""Keeping the machine from going to sleep."""

from collections.abc import Iterator
from contextlib import contextmanager

from wakepy import keep

NOT_OFFERED = (
    "this machine cannot be kept awake, and the night stands still while it sleeps."
    " If it may sleep, on Linux start with: systemd-inhibit --what=sleep ticketd work"
)


@contextmanager
def kept_awake() -> Iterator[bool]:
    """Yields whether the system offers it. The screen may still turn off and lock."""
    with keep.running(on_fail="pass") as mode:
        yield bool(mode.active)
