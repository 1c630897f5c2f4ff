"""The routes by which a notification reaches the Tower."""

import shlex
import subprocess
from dataclasses import dataclass

from ticketd.channel import feed
from ticketd.protocol import names, vocabulary
from ticketd.store.home import Home

_COMMAND_SECONDS = 10


@dataclass(frozen=True)
class Notification:
    order_id: str
    event: str  # question, help, done or partial
    language: str

    @property
    def text(self) -> str:
        return vocabulary.notification(names.parse_id(self.order_id), self.event, self.language)


def has_route(home: Home) -> bool:
    return home.settings.text("wake") is not None


def needs_file_channel(home: Home) -> bool:
    """Whether only this process can reach the Tower, so that the daemon must be left out."""
    return False


def has_tower(home: Home) -> bool:
    return has_route(home) or feed.watched(home) or feed.expected_back(home)


def wake(home: Home, notification: Notification, retry: bool = False) -> str | None:
    """Why the Tower could not be woken. None if it was, or if no route is configured."""
    if not retry:
        feed.publish(home, notification.order_id, notification.event, notification.text)
    command = home.settings.text("wake")
    failure = _run(home, command, notification.text) if command else None
    return None if failure is None or feed.watched(home) else failure


def _run(home: Home, command: str, text: str) -> str | None:
    # What the command prints is not ours to log, and a pipe would wait for any child that it leaves.
    silent = subprocess.DEVNULL
    try:
        arguments = [*shlex.split(command), text]
        done = subprocess.run(
            arguments, cwd=home.main.root, stdin=silent, stdout=silent, stderr=silent, timeout=_COMMAND_SECONDS
        )
    except subprocess.TimeoutExpired:
        return f"ticketd.wake took more than {_COMMAND_SECONDS} s"
    except (OSError, ValueError) as error:
        return f"ticketd.wake could not be run: {getattr(error, 'strerror', None) or error}"
    return f"ticketd.wake exited with {done.returncode}" if done.returncode else None
