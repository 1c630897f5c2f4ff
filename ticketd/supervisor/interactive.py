"""The user's agent command, made ready for a terminal: as a worker or as the Tower."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from ticketd.drivers import Driver, driver_for, prompts
from ticketd.drivers.base import KnownHost
from ticketd.protocol import tool_names
from ticketd.store.home.home import Home
from ticketd.system import processes


class Program(Struct, frozen=True):
    _driver: Driver

    @property
    def is_known_host(self) -> bool:
        return isinstance(self._driver, KnownHost)

    def as_worker(self, order_id: str | None) -> list[str]:
        """With an ID, it starts on that order's brief. Else the user types the task."""
        prompt = prompts.new_worker(order_id) if order_id else None
        return self._driver.interactive(prompt, tool_names.WORKER_COMMANDS)

    def as_tower(self) -> list[str]:
        prompt = prompts.TOWER_ON_INBOX
        return self._driver.interactive(prompt, tool_names.TOWER_COMMANDS)

    def directory(self, home: Home) -> Path:
        """From a subfolder, Claude Code and Gemini CLI skip the project's settings."""
        return home.root if self.is_known_host else home.workdir


def find(home: Home, words: Sequence[str]) -> Program | None:
    """None if the first word names no program that can be run."""
    path = processes.find_program(words[0], home.workdir)
    if path is None:
        return None
    return Program(driver_for([path, *words[1:]]))
