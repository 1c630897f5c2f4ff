"""This process's terminal and children, for the doors: they do not import `system`."""

from ticketd.system.processes import (
    TICKETD,
    no_window,
    stdin_has_data,
    stdin_is_terminal,
)

__all__ = ["TICKETD", "no_window", "stdin_has_data", "stdin_is_terminal"]
