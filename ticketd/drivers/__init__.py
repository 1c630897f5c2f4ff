"""How each host is run with nobody at the keyboard. `events` reads what it prints.

A driver starts no process and writes no file. It returns a `Launch` for the caller
to carry out.
"""

from collections.abc import Sequence

from ticketd.drivers.base import Driver, Job, Launch
from ticketd.drivers.claude import Claude
from ticketd.drivers.codex import Codex
from ticketd.drivers.gemini import Gemini
from ticketd.drivers.other import Other
from ticketd.system.words import program_name

__all__ = ["Driver", "Job", "Launch", "driver_for"]

_KNOWN = {driver.name: driver for driver in (Claude, Codex, Gemini)}


def driver_for(command: Sequence[str]) -> Driver:
    """The driver for the user's command, such as `claude --model opus`."""
    return _KNOWN.get(program_name(command[0]), Other)(command)
