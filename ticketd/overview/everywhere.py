"""`status` and `inbox` over all of the user's repositories."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ticketd.ops import repositories
from ticketd.ops.reading import inbox
from ticketd.ops.reading.inbox import Pending
from ticketd.ops.watcher import Deadline, changes
from ticketd.overview import status
from ticketd.overview.status import StatusBoard, Wait
from ticketd.store.home.home import Home
from ticketd.store.orders import Listing


class Inboxes(Struct, frozen=True):
    pending: list[tuple[Home, Pending]]  # The user's questions come first.
    warnings: list[str]


class Everywhere:
    """Its first look at a repository fetches from the remote; later ones do not."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._listings: dict[Path, Listing] = {}

    def _listing(self, home: Home) -> Listing | None:
        known = self._listings.get(home.root)
        self._listings[home.root] = known or Listing(home)
        return known

    def boards(self) -> tuple[list[tuple[Home, StatusBoard]], list[str]]:
        """Those with something for the user come first."""
        found, warnings = repositories.gather(
            self._directory, lambda home: status.board(home, self._listing(home))
        )
        for home, board in found:
            warnings += repositories.warnings_of(home, board.warnings)
        boards = [(home, _for_anywhere(home, board)) for home, board in found]
        boards.sort(key=lambda each: not _waits_for_user(each[1]))
        return boards, warnings

    def inboxes(self, to: str | None) -> Inboxes:
        found, warnings = repositories.gather(
            self._directory, lambda home: inbox.inbox(home, to, self._listing(home))
        )
        pending: list[tuple[Home, Pending]] = []
        for home, one in found:
            warnings += repositories.warnings_of(home, one.warnings)
            pending += [(home, each) for each in one.pending]
        pending.sort(key=lambda each: not each[1].question.user_only)
        return Inboxes(pending, warnings)

    def wait_for_inboxes(self, to: str | None, seconds: float | None) -> Inboxes:
        for _ in changes(None, Deadline(seconds), share=0):
            found = self.inboxes(to)
            if found.pending:
                break
        return found


def _waits_for_user(board: StatusBoard) -> bool:
    return any(wait.on == "user" for order in board.orders for wait in order.waits)


def _for_anywhere(home: Home, board: StatusBoard) -> StatusBoard:
    orders = [
        replace(order, waits=tuple(_with_hints(home, wait) for wait in order.waits))
        for order in board.orders
    ]
    return replace(board, orders=orders)


def _with_hints(home: Home, wait: Wait) -> Wait:
    text = wait.text
    if wait.ref is None:  # Otherwise the text is a question's or an answer's own.
        text = repositories.hint_for(home.root, text)
    notes = tuple(repositories.hint_for(home.root, note) for note in wait.notes)
    command = wait.command and repositories.hint_for(home.root, wait.command)
    return replace(wait, text=text, notes=notes, command=command)
