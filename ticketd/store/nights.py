"""The latest night's commands and limits. They are kept in git's local config.

So they outlast the disposable state, and no commit or remote can change them.
"""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from datetime import datetime, timedelta

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ticketd.protocol.moves.assumptions import Terms
from ticketd.store import lock
from ticketd.store.git import config
from ticketd.store.home.home import Home

TIMES = ("for", "until")
_LONGEST = timedelta(hours=24)
_BREAK = timedelta(hours=1)


class SavedNight(Struct, frozen=True, omit_defaults=True):
    started: datetime
    # As the user has given them.
    command: tuple[str, ...]
    flags: dict[str, str | bool] = {}  # By the names of their settings.
    folder: str = ""
    queue: tuple[str, ...] = ()  # With no IDs, it takes all orders.
    orders: tuple[str, ...] = ()  # Those of its latest `work`, which may be fewer.
    # As they were in effect, by a flag or a setting.
    base: str = ""
    setup: tuple[str, ...] = ()
    check: tuple[str, ...] = ()
    budget_usd: float | None = None
    stop_at: datetime | None = None
    terms: dict[str, Terms] = {}  # With `--assume`, by agent. Its own has no name.
    # How its latest `work` has ended, unless that runs or was killed.
    ended: datetime | None = None
    work_left: bool = False
    spent: str = ""  # The limit that it has reached.

    def takes(self, order_id: str) -> bool:
        return not self.orders or order_id in self.orders

    def is_spent(self, now: datetime) -> bool:
        return bool(self.spent) or (self.stop_at is not None and self.stop_at <= now)

    def is_old(self, now: datetime) -> bool:
        return now - self.started >= _LONGEST

    def is_unfinished(self, now: datetime) -> bool:
        """Its `work` is alive, was killed, or was stopped just now with work left."""
        if self.is_spent(now) or self.is_old(now):
            return False
        return self.ended is None or (self.work_left and now - self.ended < _BREAK)

    def with_limits_of(self, other: "SavedNight") -> "SavedNight":
        """Those that were typed for the other. A limit that it lacks stays."""
        flags, found = dict(self.flags), self
        if "budget" in other.flags:
            flags["budget"] = other.flags["budget"]
            found = replace(found, budget_usd=other.budget_usd)
        if times := {name: other.flags[name] for name in TIMES if name in other.flags}:
            flags = {name: flags[name] for name in flags if name not in TIMES} | times
            found = replace(found, stop_at=other.stop_at)
        return replace(found, flags=flags)

    def hint(self, now: datetime, orders: Sequence[str] = ()) -> str:
        """The command that goes on with it or, once it is spent, begins a new one."""
        if self.is_spent(now):
            return self.anew(orders)
        return shlex.join(["ticketd", "work", *orders])

    def anew(self, orders: Sequence[str] = ()) -> str:
        words = [*(orders or self.queue), *self._options(), "--", *self.command]
        return shlex.join(["ticketd", "work", *words])

    def _options(self) -> Iterator[str]:
        for name, value in self.flags.items():
            option = re.sub(r"_|(?=[A-Z])", "-", name).lower()
            yield f"--no-{option}" if value is False else f"--{option}"
            if isinstance(value, str):
                yield value


def latest(home: Home) -> SavedNight | None:
    try:
        saved = json.loads(home.settings_now().text("night") or "")
        return msgspec.convert(saved, SavedNight)
    except ValueError:
        return None


def save(home: Home, record: SavedNight) -> None:
    """It is one value, so that a kill cannot leave half of a night."""
    text = json.dumps(msgspec.to_builtins(record))
    with lock.acquire(home.lock_path("night"), 60) or nullcontext():
        config.set_locally(home.root, "ticketd.night", text)
