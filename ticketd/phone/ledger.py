"""What the phone has been shown, what is still to be sent, and which replies are read.

It holds no secret. Losing it voids the buttons that are out, and nothing else.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct, field

from ticketd.errors import GitFailure
from ticketd.store import lock
from ticketd.store.home.home import Home
from ticketd.store.state import Table

_LOCK_SECONDS = 60
# Each subscription starts this much before the last message, whose order may vary.
_OVERLAP_SECONDS = 60
_MOST_REMEMBERED = 2_000


def new_id() -> str:
    return os.urandom(8).hex()


class Card(Struct):
    """One question, as it was shown."""

    order: str
    number: int
    stamp: str
    made_at: float
    id: str = field(default_factory=new_id)
    fresh: bool = True  # The user has heard nothing of it yet.
    sent: bool = False
    parts_sent: int = 0  # Until all are.
    wanted: bool = False  # It is sent however many others are out.
    shows_assumption: bool = False
    closed: bool = False  # Its buttons answer nothing any more.
    explained: bool = False  # The user has been told why.
    # The user's choice, from the reply until the commit and after it.
    letters: list[str] | None = None
    words: str = ""
    delayed: bool = False  # The user has been told that git is busy.

    @property
    def awaits_commit(self) -> bool:
        return self.letters is not None and not self.closed


class Post(Struct):
    """A message that waits to be sent. It replaces any with the same `sequence`."""

    title: str
    text: str
    sequence: str = field(default_factory=new_id)
    buttons: list[list[str]] = field(default_factory=list)  # A label and a tap each.
    loud: bool = False


class PhoneLedger(Struct):
    cards: list[Card] = field(default_factory=list)
    posts: list[Post] = field(default_factory=list)
    news: list[str] = field(default_factory=list)  # Notices that are no question.
    to_clear: list[str] = field(default_factory=list)
    buzzed_at: float = 0
    refusals: int = 0  # Since the server last took a message.
    paused_until: float = 0  # After a refusal. It holds for every process.
    helped_at: float = 0
    summary: str = ""  # Names the "Show more" button that is out, if one is.
    tests: list[str] = field(default_factory=list)  # The test buttons that were tapped.
    unknown: list[str] = field(default_factory=list)  # Tapped cards that are not here.
    read: dict[str, int] = field(default_factory=dict)  # The latest messages' times.
    edition: str = ""  # New at each save.

    def card(self, card_id: str) -> Card | None:
        return next((card for card in self.cards if card.id == card_id), None)

    @property
    def open_cards(self) -> list[Card]:
        return [card for card in self.cards if not card.closed]

    def close(self, card: Card) -> None:
        card.closed = True
        if card.sent and not self.open_cards:
            self.buzzed_at = 0  # All is answered, so the next card may make a sound.

    def post(self, post: Post) -> None:
        self.posts = [each for each in self.posts if each.sequence != post.sequence]
        self.posts.append(post)

    @property
    def since(self) -> int | None:
        """Where a subscription starts, by the server's clock."""
        if not self.read:
            return None
        return max(self.read.values()) - _OVERLAP_SECONDS

    def mark_read(self, message_id: str, time: int) -> None:
        self.read[message_id] = time
        since = self.since or 0
        recent = [each for each in self.read.items() if each[1] >= since]
        self.read = dict(recent[-_MOST_REMEMBERED:])


_LEDGER = Table("phone-ledger", PhoneLedger)


def load(home: Home) -> PhoneLedger:
    return _LEDGER.get(home) or PhoneLedger()


def save(home: Home, ledger: PhoneLedger) -> None:
    """It reads back, since a sender that remembers nothing would send without end."""
    ledger.edition = new_id()
    _LEDGER.put(home, ledger)
    if load(home).edition != ledger.edition:
        message = f"{home.state_dir} cannot be written."
        raise GitFailure("phone-failed", message, "See whether the disk is full.")


@contextmanager
def opened(home: Home) -> Iterator[PhoneLedger]:
    """For one process at a time. What was done is saved even if the rest fails."""
    held = lock.acquire(home.lock_path("phone-ledger"), _LOCK_SECONDS)
    if held is None:
        raise GitFailure("phone-failed", "Another process is sending.", "Try again.")
    with held:
        ledger = load(home)
        try:
            yield ledger
        finally:
            save(home, ledger)
