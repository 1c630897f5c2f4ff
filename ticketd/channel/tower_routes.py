"""The routes by which a notification reaches the Tower.

A Tower that `run --tower` started registers its own, which holds while it lives. Unlike
a setting, that cannot be left behind to type into a pane that has another use now.
"""

import os
from collections.abc import Iterator

from msgspec import Struct

from ticketd.channel import feed, tmux, worker_routes
from ticketd.channel.worker_routes import Pane
from ticketd.protocol import names, vocabulary
from ticketd.store import run_locks
from ticketd.store.home.home import Home
from ticketd.store.state import Table
from ticketd.system import processes


class _Registration(Struct, frozen=True):
    run: str  # The token of the Tower's run.
    pane: Pane | None


_REGISTRATION = Table("tower", _Registration)


def register(home: Home, pane: Pane | None) -> None:
    """With no pane, the Tower's own hooks wake it."""
    token = _live_token(home)
    if token:
        _REGISTRATION.put(home, _Registration(token, pane))


def is_registered(home: Home) -> bool:
    return _registration(home) is not None


def registered_pane(home: Home) -> Pane | None:
    found = _registration(home)
    return found.pane if found else None


def _registration(home: Home) -> _Registration | None:
    found = _REGISTRATION.get(home)
    if found and found.run == _live_token(home):
        return found
    return None


def _live_token(home: Home) -> str | None:
    run = run_locks.of_tower(home).look()
    if run and run.alive:
        return run.token
    return None


_COMMAND_SECONDS = 10
_BAT_NAMES = (
    "BAT_HELPER_DIR",
    "BAT_REMOTE_PORT",
    "BAT_REMOTE_TOKEN",
    "BAT_TOWER_TERMINAL_ID",
)


class Notification(Struct, frozen=True):
    order_id: str
    event: str  # One of `notifications.lines()`.
    language: str

    @property
    def text(self) -> str:
        return vocabulary.notification(
            names.parse_id(self.order_id), self.event, self.language
        )


def has_route(home: Home) -> bool:
    configured = home.settings.text("wake") or home.settings.text("tmuxPane")
    return bool(configured) or needs_file_channel(home) or is_registered(home)


def needs_file_channel(home: Home) -> bool:
    """Whether only this process can reach the Tower, and the daemon cannot.

    That is so in a worker's tab of a real BAT. Our stand-in would only call us back.
    """
    present = all(home.environ.get(name) for name in _BAT_NAMES)
    return present and not home.environ.get("TICKETD_BAT")


def has_tower(home: Home) -> bool:
    return has_route(home) or feed.watched(home) or feed.expected_back(home)


def wake(home: Home, notification: Notification, retry: bool = False) -> str | None:
    """Why the Tower could not be woken. None if it was, or if no route is set."""
    if not retry:
        feed.publish(home, notification.order_id, notification.event, notification.text)
    failures = []
    for failure in _attempts(home, notification):
        if failure is None:
            return None
        failures.append(failure)
    if not failures or feed.watched(home):
        return None
    return "; ".join(failures)


def _attempts(home: Home, notification: Notification) -> Iterator[str | None]:
    """Tries one route after another, for as long as the caller asks."""
    if needs_file_channel(home):
        yield _run(home, "BAT's notification", _bat_command(home, notification))
    if command := home.settings.text("wake"):
        try:
            words = processes.split(command)
        except ValueError as error:
            yield f"ticketd.wake could not be run: {error}"
        else:
            yield _run(home, "ticketd.wake", [*words, notification.text])
    pane = home.settings.text("tmuxPane")
    if feed.watched(home):
        return
    if is_registered(home):
        # One that has no pane is woken by its own hooks, which read the feed.
        own_pane = registered_pane(home)
        if own_pane:
            yield own_pane.send(home, notification.text)
        else:
            yield None
    if pane:
        yield tmux.send(home, pane, notification.text)


def _bat_command(home: Home, notification: Notification) -> list[str]:
    script = home.workdir / home.environ["BAT_HELPER_DIR"] / "bat-notify.mjs"
    # Outside yolo the user presses Enter. Only an unattended worker asks at all.
    unattended = (
        notification.event == "question"
        or home.environ.get("CT_MODE", "").strip().lower() == "yolo"
    )
    command = [home.environ.get("BAT_HELPER_NODE") or "node", str(script)]
    if unattended:
        command.append("--submit")
    return [*command, notification.text]


def _run(home: Home, route: str, command: list[str]) -> str | None:
    where = {"cwd": home.main.root, "env": {**os.environ, **home.environ}}
    return worker_routes.run(route, command, _COMMAND_SECONDS, **where)
